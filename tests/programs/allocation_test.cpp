// This program counts every operator new, and can make one fail.

#include <mt_api.h>

#include <cstdlib>

#include "backend/text_codec.h"
#include "support/peers.h"

namespace {

thread_local std::size_t allocations = 0;
thread_local std::size_t doomed_allocation = 0;

/// How many allocations `operation` makes, once warm.
std::size_t allocations_of(mt::FunctionRef<void()> operation) {
  for (int i = 0; i < 10; ++i) operation();
  const std::size_t before = allocations;
  for (int i = 0; i < 100; ++i) operation();
  return allocations - before;
}

/// Runs `body(address)` with a server on another thread, so that its allocations are not counted.
template <class Server>
void against(const std::function<void(const mt::Endpoint&)>& body) {
  const Server server;
  mt::offload([&] { mt::run([&] { body(server.address()); }); }).value();
}

void expect_none_in_a_backend_call(const mt::Codec& codec, const mt::Endpoint& peer) {
  const mt::Backend backend(codec, {.addresses = {peer.to_string()}, .hedge_after = 1s});
  const std::string request = text::frame("hi");
  EXPECT_EQ(allocations_of([&] { backend.call(request, 60s, {.idempotent = true}).value(); }), 0);
}

}  // namespace

void* operator new(std::size_t size) {
  if (++allocations == doomed_allocation) throw std::bad_alloc();
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

REAL_TEST(Allocations, AreCounted) {
  EXPECT_EQ(allocations_of([] { ::operator delete(::operator new(1)); }), 100);
}

REAL_TEST(Allocations, NoneInASwitchASpawnASleepOrAnError) {
  const auto spinner = start([] {
    while (mt::check_interrupted()) mt::yield();
  });
  EXPECT_EQ(allocations_of(mt::yield), 0);
  EXPECT_EQ(allocations_of([] { mt::sleep(1us); }), 0);
  EXPECT_EQ(
      allocations_of([] { start([] { return 1; }, {.name = "a name of more than sixteen bytes"}).join(); }),
      0);
  EXPECT_EQ(allocations_of([] { mt::spawn_detached([] {}).value(), mt::yield(); }), 0);
  EXPECT_EQ(allocations_of([] { mt::exec_all_task([] {}, [] {}); }), 0);
  StreamPair pair;
  std::array<char, 1> byte{};
  EXPECT_EQ(allocations_of([&] { (void)pair.far.read_some(byte, 0s).error(); }), 0);
}

REAL_TEST(Allocations, NoneInAPooledTcpCall) {
  against<LineServer>([](const mt::Endpoint& peer) {
    EXPECT_EQ(allocations_of([&] { mt::tcp_sendrcv(peer, "hi\n", mt::framing::line(), 60s).value(); }), 0);
    sockaddr_in to = *reinterpret_cast<const sockaddr_in*>(peer.data());
    std::string bytes = "hi\n";
    int size = 3;
    const auto classic_call = [&] {
      NS_MICRO_THREAD::mt_tcpsendrcv(&to, bytes.data(), 3, bytes.data(), size, 60'000,
                                     [](void*, int) { return 3; });
    };
    EXPECT_EQ(allocations_of(classic_call), 0);
    EXPECT_EQ(mt::pool_stats().reused, 219);
  });
}

REAL_TEST(Allocations, NoneInAMatchedUdpCall) {
  against<DatagramServer>([](const mt::Endpoint& peer) {
    EXPECT_EQ(allocations_of(
                  [&] { mt::udp_sendrcv(peer, "hi", [](std::string_view) { return true; }, 60s).value(); }),
              0);
  });
}

// On virtual time, as a call that is slower than any before it may widen the histogram.
VIRTUAL_TEST(Allocations, NoneInABackendCallOnAStream) {
  mt::Listener listener = mt::listen(abstract_address()).value();
  const auto echo = start([&] {
    std::array<char, 100> bytes{};
    while (auto stream = listener.accept()) {
      while (const std::size_t size = stream->read_some(bytes).value_or(0))
        (void)stream->write_all({bytes.data(), size});
    }
  });
  expect_none_in_a_backend_call(text::by_id(), listener.local());
  expect_none_in_a_backend_call(text::by_order(), listener.local());
}

VIRTUAL_TEST(Allocations, NoneInABackendCallByDatagram) {
  mt::DatagramSocket socket = mt::bind_datagram(abstract_address()).value();
  const auto echo = start([&] {
    std::array<char, 100> bytes{};
    while (const auto datagram = socket.receive(bytes))
      (void)socket.send_to(datagram->from, {bytes.data(), datagram->size});
  });
  expect_none_in_a_backend_call(text::datagrams(), socket.local());
}

REAL_TEST(Allocations, ABackendOutlivesTheFailureOfAnyOne) {
  const LineServer server;
  for (std::size_t nth = 1; nth <= 30; ++nth) {
    const auto fail_once_and_recover = [&] {
      const mt::Backend backend({.framing = mt::framing::line()},
                                {.addresses = {server.address().to_string()}});
      doomed_allocation = allocations + nth;
      try {
        const auto reply = backend.call("hi\n", 60s);
        doomed_allocation = 0;
        EXPECT_TRUE(reply || reply.failed_with(std::errc::not_enough_memory)) << nth << ": " << reply.error();
      } catch (const std::bad_alloc&) {
        doomed_allocation = 0;
      }
      EXPECT_TRUE(eventually([&] { return backend.call("hi\n", 60s).has_value(); })) << nth;
    };
    mt::offload([&] { mt::run(fail_once_and_recover); }).value();
  }
}
