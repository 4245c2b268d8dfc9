// soak_client SEED CERTIFICATE PEER...: calls the peers until its standard input ends. It prints its totals
// as a line of JSON ten times a second, and last once it has let go of everything.

#include <unistd.h>

#include <filesystem>

#include "caller.h"

namespace {

using namespace std::chrono_literals;

using Seconds = std::chrono::duration<double>;

constexpr int callers = 128;
constexpr unsigned multiplexed_percent = 70;

struct Totals {
  std::uint64_t calls = 0;
  std::uint64_t answered = 0;
  std::uint64_t failed = 0;
  mt::Duration most_overdue{};
  mt::TimePoint start = mt::now();

  void print(std::string_view more = {}) const {
    fmt::print(R"({{"calls":{},"answered":{},"failed":{},"overdue":{},"seconds":{}{}}})"
               "\n",
               calls, answered, failed, Seconds(most_overdue).count(), Seconds(mt::now() - start).count(),
               more);
    (void)std::fflush(stdout);
  }
};

/// A few calls have deadlines that they can hardly meet, and a few are cancelled; those may fail.
void call_once(soak::Caller& caller, Totals& totals) {
  const std::uint64_t dice = caller.random() % 100;
  const mt::Duration brief = (caller.random() % 20'000) * 1us;
  const mt::Deadline deadline = dice == 0 ? brief : soak::call_time;
  const mt::DeadlineScope budget(deadline);
  mt::Task<soak::Checked> call = mt::spawn([&] { return caller.call(); }).value();
  if (dice == 1 && !call.wait(brief)) call.cancel();
  const soak::Checked checked = call.join();
  totals.most_overdue = std::max(totals.most_overdue, mt::now() - deadline.time());
  totals.calls += checked.calls;
  if (checked.answered) {
    ++totals.answered;
  } else if (dice > 1) {
    ++totals.failed;
    (void)mt::sleep(1ms);
  }
}

void call_until_told(soak::Caller caller, Totals& totals) {
  bool is_over = false;
  const mt::Timer reporter = mt::every(100ms, [&] { totals.print(); }).value();
  mt::TaskSet loops;
  for (int index = 0; index < callers; ++index) {
    loops
        .spawn([&] {
          while (!is_over) call_once(caller, totals);
        })
        .value();
  }
  mt::wait_readable(STDIN_FILENO).value();
  is_over = true;
  loops.wait().value();
}

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) throw std::invalid_argument("usage: soak_client SEED CERTIFICATE PEER...");
  soak::Tier tier{.peers = {}, .tls = mt::tls::Client::create({.ca = argv[2]}).value()};
  for (const char* peer : std::span(argv + 3, argv + argc))
    tier.peers.push_back(mt::Endpoint::parse(peer).value());
  return mt::run([&] {
    (void)mt::io_stats();  // It opens the ring, which stays.
    const std::ptrdiff_t before = open_descriptors();
    Totals totals;
    call_until_told({tier, std::stoull(argv[1]), multiplexed_percent}, totals);
    mt::configure_pool({.max_idle = 0}).value();
    // A shared connection's own micro-thread closes it, and a statement may still have to be cancelled.
    // If the end of a cancel's connection was lost, only keepalive closes it.
    const auto is_busy = [&] {
      return mt::scheduler_stats().micro_threads != 0 || open_descriptors() > before;
    };
    for (const mt::Deadline patience = 25s; is_busy() && !patience.passed();) mt::sleep(10ms).value();
    totals.print(fmt::format(R"(,"descriptors_left":{},"micro_threads_left":{})", open_descriptors() - before,
                             mt::scheduler_stats().micro_threads));
  });
} catch (const std::exception& error) {
  fmt::print(stderr, "soak_client: {}\n", error.what());
  return 1;
}
