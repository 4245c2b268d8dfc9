#include <micro_thread/context/internal/checkers.h>
#include <micro_thread/diag/internal/spin_sample.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "support/test.h"

namespace {

using testing::ContainsRegex;

/// Runs `stall` on a scheduler of its own until a watchdog reports something that has `awaited`, then calls
/// `release`. Gives that report, or else all of them.
std::string report_of(mt::FunctionRef<void()> stall, mt::FunctionRef<void()> release,
                      std::string_view awaited) {
  const CapturedLog log;
  const mt::Watchdog watchdog = mt::Watchdog::start({.threshold = 100ms, .report_every = 0s}).value();
  const std::jthread thread([&] {
    mt::run([&] {
      mt::name_scheduler("watched");
      start([&] { stall(); }, {.name = "culprit"}).join();
    });
  });
  std::string text;
  for (const mt::Deadline end = 30s; text.find(awaited) == std::string::npos && !end.passed();) {
    std::this_thread::sleep_for(2ms);
    text += CapturedLog::take();
  }
  release();
  return text;
}

[[gnu::noinline]] void spin_until(const std::atomic<bool>& done) {
  while (!done) continue;
}

std::uint64_t stalls_seen() {
  const std::vector<mt::Metric> metrics = mt::read_metrics().value();
  return static_cast<std::uint64_t>(
      std::ranges::find(metrics, "mt_scheduler_stalls_total", &mt::Metric::name)->value);
}

int initialise_once(mt::Event& gate) {
  static const int value = gate.wait() ? 1 : 0;
  return value;
}

}  // namespace

TEST(Watchdog, ASpinGetsABacktraceWhileItLasts) {
  if (mt::detail::under_tsan()) GTEST_SKIP() << "TSan runs a signal's handler later, with no signal frame";
  std::atomic<bool> done{false};
  const std::string report = report_of([&] { spin_until(done); }, [&] { done = true; }, "culprit");
  EXPECT_THAT(report,
              ContainsRegex("the scheduler \"watched\" has been held for [0-9.]+ m?s by micro-thread 1 "
                            "\"culprit\", which is spinning; in .*spin_until"));
}

REAL_TEST(Watchdog, AThreadThatGetsLittleCpuIsStillSampled) {
  if (mt::detail::under_tsan()) GTEST_SKIP() << "TSan runs a signal's handler later, with no signal frame";
  std::atomic<bool> done{false};
  auto frames = std::async(std::launch::async, [&] {
    auto found = mt::detail::sample_spin(*mt::detail::Listing::all().at(0), [] { return true; });
    done = true;
    return found;
  });
  for (const mt::Deadline starved = 600ms; !starved.passed();) std::this_thread::sleep_for(100ms);
  spin_until(done);
  EXPECT_FALSE(frames.get().empty());
}

TEST(Watchdog, ABlockedCallIsNamedAndNotInterrupted) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const mt::UniqueFd near(ends[0]);
  mt::UniqueFd far(ends[1]);
  pollfd wanted{near.get(), POLLIN, 0};
  // Any handled signal would break a poll.
  const auto block = [&] { EXPECT_EQ(::poll(&wanted, 1, -1), 1); };
  EXPECT_THAT(report_of(
                  block, [&] { EXPECT_EQ(::write(far.get(), "x", 1), 1); }, "culprit"),
              ContainsRegex("\"culprit\", which is blocked in p?poll"));
  const auto read_all = [&] {
    for (char byte = 0; ::read(near.get(), &byte, 1) == 1;) continue;
  };
  EXPECT_THAT(report_of(
                  read_all, [&] { far.reset(); }, "culprit"),
              HasSubstr(fmt::format("blocked in read on fd {} (pipe:[", near.get())));
}

// Neither of these two can be undone, so the report ends the process.
TEST(WatchdogDeathTest, ItNamesWhoBlocksOnAThreadsLockThatAParkedMicroThreadHolds) {
  const auto deadlock = [](const std::function<void(mt::Event&)>& enter) {
    mt::set_log_sink([](std::string_view line) {
      fmt::print(stderr, "{}\n", line);
      if (line.find("second") != std::string::npos) ::_exit(0);
    });
    const mt::Watchdog watchdog = mt::Watchdog::start({.threshold = 100ms, .report_every = 0s}).value();
    mt::run([&] {
      mt::Event never;
      const auto first = start([&] { enter(never); }, {.name = "first"});
      start([&] { enter(never); }, {.name = "second"}).join();
    });
  };
  const auto lock = [](mt::Event& never) {
    static std::mutex mutex;
    const std::lock_guard guard(mutex);
    (void)never.wait();
  };
  const char* report = "\"second\", which is blocked in futex";
  EXPECT_EXIT(deadlock(lock), testing::ExitedWithCode(0), report);
  EXPECT_EXIT(deadlock(initialise_once), testing::ExitedWithCode(0), report);
}

REAL_TEST(Watchdog, ReportsAreRateLimitedButEveryStallCounts) {
  const CapturedLog log;
  const mt::Watchdog watchdog = mt::Watchdog::start({.threshold = 4ms, .report_every = 1h}).value();
  std::string text;
  ASSERT_TRUE(eventually([&] {
    std::this_thread::sleep_for(40ms);
    text += CapturedLog::take();
    return stalls_seen() >= 4 && !text.empty();
  }));
  EXPECT_EQ(std::ranges::count(text + CapturedLog::take(), '\n'), 1) << text;
}

REAL_TEST(Watchdog, AStallThatOutlastsTheQuietTimeIsReportedThen) {
  const CapturedLog log;
  std::optional watchdog = mt::Watchdog::start({.threshold = 20ms, .report_every = 300ms}).value();
  for (const char* name : {"early", "late"}) {
    std::string text;
    const auto stall_until_named = [&] {
      for (const mt::Deadline end = 30s; text.find(name) == std::string::npos && !end.passed();
           text += CapturedLog::take())
        std::this_thread::sleep_for(5ms);
    };
    start(stall_until_named, {.name = name}).join();
    EXPECT_THAT(text, HasSubstr(name));
  }
  watchdog.reset();
  (void)CapturedLog::take();  // A busy machine may have caused one more.
}

REAL_TEST(Watchdog, ASleepingSchedulerIsNoStall) {
  const mt::Watchdog watchdog = mt::Watchdog::start({.threshold = 1s}).value();
  mt::sleep(1600ms);
  EXPECT_EQ(stalls_seen(), 0);
  EXPECT_THAT(outcome(mt::Watchdog::start({.threshold = 0s})), HasSubstr("under 1 ms"));
}
