// Nanoseconds of wall time a message: one thread sends ITERATIONS 8-byte messages to another. WIDTH is 1.

#include <common/measure.h>
#include <common/two_threads.h>

namespace bench {
namespace {

constexpr std::size_t capacity = 256;
using Mailbox = mt::Mailbox<std::uint64_t>;

/// `receive(mailbox, most, check)` passes between one and `most` messages to `check`, and returns how many.
double stream(const Work& work, auto receive) {
  require(work.width == 1, "WIDTH must be 1");
  Mailbox mailbox({.capacity = capacity});
  const auto send_all = [address = mailbox.address()] {
    std::uint64_t serial = 0;
    while (address.send(serial++)) {
    }
  };
  const auto receive_all = [&] {
    std::uint64_t next = 0;
    const auto check = [&](std::uint64_t value) { require(value == next++, "a message is out of order"); };
    return measure<Nanoseconds>(wall_time, work, [&](std::size_t iterations) {
      for (std::size_t left = iterations; left > 0;) left -= receive(mailbox, left, check);
    });
  };
  return on_two_threads(receive_all, send_all);
}

double micro_thread(const Work& work) {
  return stream(work, [](Mailbox& mailbox, std::size_t /*most*/, auto check) {
    check(mailbox.receive().value());
    return std::size_t{1};
  });
}

double batch(const Work& work) {
  return stream(work, [](Mailbox& mailbox, std::size_t most, auto check) {
    // The receiver's own: on this thread's stack it could share a cache line with the sender's Address.
    thread_local std::vector<std::uint64_t> values;
    values.clear();
    mailbox.receive_batch(values, std::min(most, capacity)).value();
    std::ranges::for_each(values, check);
    return values.size();
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(argc, argv, {{"micro_thread", micro_thread}, {"batch", batch}});
}
