// This program counts every operator new.

#include <mt_api.h>

#include <cstdlib>

#include "support/peers.h"

namespace {

thread_local std::size_t allocations = 0;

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

}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

MT_TEST(Allocations, AreCounted) {
  EXPECT_EQ(allocations_of([] { ::operator delete(::operator new(1)); }), 100);
}

MT_TEST(Allocations, NoneInASwitchASpawnASleepOrAnError) {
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

MT_TEST(Allocations, NoneInAPooledTcpCall) {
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

MT_TEST(Allocations, NoneInAMatchedUdpCall) {
  against<DatagramServer>([](const mt::Endpoint& peer) {
    EXPECT_EQ(allocations_of(
                  [&] { mt::udp_sendrcv(peer, "hi", [](std::string_view) { return true; }, 60s).value(); }),
              0);
  });
}
