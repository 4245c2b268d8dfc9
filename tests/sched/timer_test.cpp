#include <random>

#include "support/process.h"
#include "support/test.h"

VIRTUAL_TEST(Sleep, NoLengthIsClampedWrappedOrEarly) {
  auto maximum = start([] { return mt::sleep(std::chrono::milliseconds::max()); });
  auto for_ever = start(hang);
  for (const mt::Duration length :
       std::array<mt::Duration, 7>{0s, 1ns, 1ms, 61s, 24h * 25, 24h * 50, 24h * 36500}) {
    const Stopwatch watch;
    EXPECT_OK(mt::sleep(length));
    EXPECT_EQ(watch.elapsed(), length);
  }
  EXPECT_FALSE(maximum.done());
  EXPECT_FALSE(for_ever.done());
}

REAL_TEST(Sleep, IsNeverEarlyOnTheRealClock) {
  mt::exec_all_task(upto(200), [](int i) {
    const auto end = std::chrono::steady_clock::now() + i * 37us;
    EXPECT_OK(mt::sleep_until(end));
    EXPECT_GE(std::chrono::steady_clock::now(), end);
  });
}

VIRTUAL_TEST(Timer, ThousandsFireInOrderAndOnTimeUnlessCancelled) {
  std::mt19937 random(7);  // NOLINT(cert-msc51-cpp): seeded on purpose
  const Stopwatch watch;
  std::vector<mt::Duration> fired;
  std::vector<std::pair<mt::Duration, mt::Timer>> timers;
  for (int i = 0; i < (under_sanitizer() ? 500 : 5000); ++i) {
    const mt::Duration delay = 1ms + mt::Duration(random() >> (random() % 32));
    timers.emplace_back(delay, mt::after(delay, [&] { fired.push_back(watch.elapsed()); }).value());
  }
  mt::yield();
  std::ranges::shuffle(timers, random);
  timers.resize(timers.size() / 2);
  mt::sleep(10s);
  std::vector<mt::Duration> expected;
  std::ranges::copy(timers | std::views::keys, std::back_inserter(expected));
  std::ranges::sort(expected);
  EXPECT_EQ(fired, expected);
}

VIRTUAL_TEST(Timer, PeriodicCallsNeitherDriftNorOverlap) {
  const Stopwatch watch;
  std::vector<mt::Duration> starts;
  const mt::Timer timer = mt::every(10s, [&] {
                            starts.push_back(watch.elapsed());
                            mt::sleep(starts.size() == 2 ? 25s : 3s);
                          }).value();
  mt::sleep(65s);
  EXPECT_THAT(starts, ElementsAre(10s, 20s, 50s, 60s));
}

VIRTUAL_TEST(Timer, ACancelAfterItFellDueStillPreventsTheCall) {
  mt::Timer second;
  const mt::Timer first = mt::after(1s, [&] { second.cancel(); }).value();
  second = mt::after(1s, [] { ADD_FAILURE(); }).value();
  mt::sleep(2s);
  EXPECT_FALSE(first.active());
  EXPECT_FALSE(second.active());
}

VIRTUAL_TEST(Timer, ACallbackMayReplaceItsOwnTimer) {
  int calls = 0;
  mt::Timer timer;
  timer = mt::every(1s, [&] {
            timer = mt::after(1s, [&] { calls += 10; }).value();
            ++calls;
          }).value();
  mt::sleep(1min);
  EXPECT_EQ(calls, 11);
  EXPECT_EQ(mt::scheduler_stats().micro_threads, 0);
}

VIRTUAL_TEST(Timer, ACallbacksChildMayDestroyTheTimer) {
  mt::Timer timer;
  timer = mt::every(1s, [&] { mt::exec_all_task([&] { timer = {}; }); }).value();
  mt::sleep(1min);
  EXPECT_EQ(mt::scheduler_stats().micro_threads, 0);
}

REAL_TEST(Timer, APeriodOfZeroIsRefused) {
  EXPECT_THAT(outcome(mt::every(0s, [] {})), HasSubstr("must be positive"));
}

TEST(TimerDeathTest, AnExceptionEndsTheProcessWithTheName) {
  const auto body = [] {
    const auto timer = mt::after(0s, [] { throw std::range_error("boom"); }, {.name = "tick"});
    mt::sleep(10s);
  };
  EXPECT_DEATH(mt::run(body), "\"tick\": boom");
}
