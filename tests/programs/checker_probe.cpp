// Does correct but hard-to-follow things for a memory or race checker, or one planted wrong thing.

#include <micro_thread/micro_thread.h>

#include <array>
#include <thread>

namespace {

using namespace std::chrono_literals;

void throw_from_depth(int depth) {
  std::array<char, 200> frame{};
  frame.fill(static_cast<char>(depth));
  mt::yield();
  if (depth == 0) throw std::runtime_error("deep");
  throw_from_depth(frame[7] - 1);
}

void throw_catch_and_reuse_stacks() {
  for (int round = 0; round < 5; ++round) {
    mt::exec_all_task(std::views::iota(0, 20), [round](int n) {
      try {
        throw_from_depth((n + round) % 9);
      } catch (const std::runtime_error&) {
        mt::sleep(1ms);
      }
    });
  }
}

void talk_side_by_side() {
  mt::DatagramSocket server = mt::bind_datagram(mt::Endpoint::parse("127.0.0.1:0").value()).value();
  const auto echo = mt::spawn([&] {
    std::array<char, 16> bytes;  // NOLINT(*-member-init): the checker must see the kernel fill it
    while (const auto got = server.receive(bytes))
      server.send_to(got->from, {bytes.data(), got->size}).value();
  });
  mt::exec_all_task(std::views::iota(0, 8), [&](int) {
    if (mt::udp_sendrcv(server.local(), "ping", 60s).value() != "ping") std::abort();
  });
}

void count_on_two_schedulers(bool locked) {
  mt::Mutex mutex;
  alignas(8) int count = 0;  // TSan keeps few accesses for each 8 bytes, so the counters stay out of these.
  // Relaxed, so that they order the two additions in time but not for TSan, which can miss simultaneous ones.
  alignas(8) std::atomic<int> arrived = 0;
  alignas(8) std::atomic<int> done = 0;
  const auto wait_for = [](const std::atomic<int>& counter, int least) {
    while (counter.load(std::memory_order_relaxed) < least) std::this_thread::yield();
  };
  const auto add = [&] {
    const int turn = arrived.fetch_add(1, std::memory_order_relaxed);
    wait_for(arrived, 2);
    wait_for(done, turn);
    std::unique_lock lock(mutex, std::defer_lock);
    if (locked) lock.lock();
    ++count;
    if (locked) lock.unlock();
    done.fetch_add(1, std::memory_order_relaxed);
    wait_for(done, 2);
  };
  const std::jthread other([&] { mt::run([&] { mt::exec_all_task(add); }); });
  mt::exec_all_task(add);
}

void leave_one_parked() {
  mt::spawn_detached([] {
    const auto only_pointer = std::make_unique<int>();
    const mt::Shield shield;
    mt::sleep(1h);
  }).value();
}

void write_past(char* bytes, std::size_t size) {
  mt::yield();
  bytes[size] = 1;  // NOLINT(clang-analyzer-*): planted
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  return mt::run(
      [&] {
        throw_catch_and_reuse_stacks();
        talk_side_by_side();
        count_on_two_schedulers(mode != "race");
        if (mode == "overflow") mt::exec_all_task([] { write_past(std::array<char, 8>().data(), 8); });
        if (mode == "heap-overflow") mt::exec_all_task([] { write_past(std::vector<char>(8).data(), 8); });
        leave_one_parked();
      },
      {.stop_timeout = 10ms});
}
