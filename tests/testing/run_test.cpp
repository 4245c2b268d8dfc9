#include <gtest/gtest-spi.h>

#include <csignal>
#include <set>

#include "support/process.h"
#include "support/test.h"

namespace {

using testing::ContainsRegex;

/// The planted bug: it takes for granted that of two equal waits, the one that began first is over first.
void read_what_a_sibling_loads() {
  std::optional<int> price;
  int seen = 0;
  mt::exec_all_task([&] { mt::sleep(1s), price = 7; }, [&] { mt::sleep(1s), seen = price.value_or(0); });
  EXPECT_EQ(seen, 7);
}

/// The messages with which `MT_TEST` would fail.
std::string failures_of(void (&body)()) {
  testing::TestPartResultArray results;
  {
    const testing::ScopedFakeTestPartResultReporter intercept(&results);
    mt::detail::run_seeds(body, {}, __FILE__, __LINE__);
  }
  return results.size() == 0 ? "" : results.GetTestPartResult(0).message();
}

/// Who got which turn, in a mix of yields, timers, a lock and calls.
std::string story_of(std::uint64_t seed) {
  std::string story;
  const auto play = [&] {
    const auto backend =
        mt::test::FakeBackend::tcp(mt::framing::line(), {mt::test::delay(1s), mt::test::reset()});
    mt::Mutex mutex;
    mt::exec_all_task(upto(5), [&](int n) {
      for (const int step : upto(3)) {
        mt::sleep(step * 1s);
        const bool replied = mt::tcp_sendrcv(backend.address(), "x\n", mt::framing::line()).has_value();
        const std::lock_guard lock(mutex);
        mt::yield();
        story += fmt::format("{}{}", n, replied ? '+' : '-');
      }
    });
  };
  EXPECT_EQ(mt::test::run(seed, play), "");
  return story;
}

}  // namespace

MT_TEST(Kit, AnHourOfTimersIsExact, .runs = 2) {
  const Stopwatch watch;
  for (int second = 0; second < 3600; ++second) EXPECT_OK(mt::sleep(1s));
  EXPECT_EQ(watch.elapsed(), 1h);
}

MT_TEST(Kit, OffloadedWorkIsNoDeadlock, .runs = 1) {
  EXPECT_OK(mt::offload([] { std::this_thread::sleep_for(600ms); }));
}

TEST(Kit, ItFindsAPlantedOrderingBugAndItsSeedReplaysIt) {
  EXPECT_TRUE(passes_in_child([] {
    const std::string failure = failures_of(read_what_a_sibling_loads);
    constexpr std::string_view hint = "replay it with MT_TEST_SEED=";
    ASSERT_THAT(failure, HasSubstr(hint));
    const std::string seed = std::to_string(std::stoul(failure.substr(failure.find(hint) + hint.size())));
    ::setenv("MT_TEST_SEED", seed.c_str(), 1);
    EXPECT_THAT(mt::test::seeds({}), ElementsAre(std::stoul(seed)));
    for (int replay = 0; replay < 10; ++replay) EXPECT_EQ(failures_of(read_what_a_sibling_loads), failure);
    ::setenv("MT_TEST_SEED", "0", 1);
    EXPECT_EQ(failures_of(read_what_a_sibling_loads), "");
    ::setenv("MT_TEST_SEED", "12x", 1);
    EXPECT_THROW((void)mt::test::seeds({}), std::invalid_argument);
  }));
}

TEST(Kit, ASeedGivesTheSameRunAgainAndOtherSeedsOtherRuns) {
  std::set<std::string> stories;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const std::string story = story_of(seed);
    for (int replay = 0; replay < 3; ++replay) EXPECT_EQ(story_of(seed), story) << seed;
    stories.insert(story);
  }
  EXPECT_GT(stories.size(), 15);
}

TEST(Kit, ADeadlockFailsWithTheTree) {
  const auto cross = [] {
    mt::Mutex left;
    mt::Mutex right;
    const auto take = [](mt::Mutex& first, mt::Mutex& second) {
      const std::lock_guard lock(first);
      mt::sleep(1s);
      if (second.lock(mt::Deadline::never())) second.unlock();
    };
    const auto one = start([&] { take(left, right); }, {.name = "one"});
    start([&] { take(right, left); }, {.name = "other"}).join();
  };
  const std::string failure = mt::test::run(0, cross);
  EXPECT_THAT(failure, testing::StartsWith("deadlock"));
  EXPECT_THAT(failure, ContainsRegex("#2 \"one\": lock 0x[0-9a-f]+ held by #3"));
  EXPECT_THAT(failure, ContainsRegex("#3 \"other\": lock 0x[0-9a-f]+ held by #2"));
}

TEST(Kit, ALeakAnExceptionAndAnEndlessLoopEachFail) {
  const auto leak = [] { mt::spawn_detached([] { mt::sleep(1h); }, {.name = "straggler"}).value(); };
  for (const bool virtual_time : {true, false}) {
    EXPECT_THAT(mt::test::run(0, leak, {.virtual_time = virtual_time}),
                ContainsRegex("^it leaves micro-threads behind:.*\"straggler\": sleep"));
  }
  EXPECT_EQ(mt::test::run(0, [] { throw std::range_error("too far"); }), "it threw: \"too far\"");
  const auto poll_for_ever = [] {
    while (mt::sleep(1s)) continue;
  };
  EXPECT_THAT(mt::test::run(0, poll_for_ever, {.time_limit = 100ms}),
              ContainsRegex("^it has not ended within its time_limit.*\"test\": "));
}

TEST(KitDeathTest, AStuckSchedulerEndsTheProcessWithTheSeed) {
  EXPECT_DEATH((void)mt::test::run(5, [] { std::this_thread::sleep_for(100s); }, {.time_limit = 10ms}),
               "is stuck.*\"test\", which is blocked in.*MT_TEST_SEED=5");
}

TEST(KitDeathTest, ACrashPrintsTheSeed) {
  EXPECT_DEATH((void)mt::test::run(13, [] { (void)std::raise(SIGSEGV); }), "MT_TEST_SEED=13");
  const auto throw_alone = [] { mt::spawn_detached([] { throw std::range_error("far"); }).value(); };
  EXPECT_DEATH((void)mt::test::run(14, throw_alone), "far.*MT_TEST_SEED=14");
}

TEST(Kit, ALeakedLoopThatIgnoresItsCancellationFailsToo) {
  const CapturedLog log;
  const auto leak = [] {
    mt::spawn_detached([] {
      for (;; mt::yield()) continue;
    }).value();
  };
  EXPECT_THAT(mt::test::run(0, leak, {.time_limit = 200ms}), testing::Not(testing::IsEmpty()));
  EXPECT_THAT(CapturedLog::take(), HasSubstr("abandoning"));
}

MT_TEST(Kit, ChildrenStillStartInOrder) {
  std::string order;
  mt::exec_all_task(std::string_view("abcdef"), [&](char letter) { order += letter, mt::yield(); });
  EXPECT_EQ(order, "abcdef");
}

TEST(TestKit, ShowsAResultAsItsValueOrItsError) {
  EXPECT_EQ(testing::PrintToString(mt::Result<std::string>("pear")), "\"pear\"");
  EXPECT_EQ(testing::PrintToString(mt::Result<void>()), "ok");
  EXPECT_EQ(testing::PrintToString(mt::Result<int>(mt::Error(Errc::closed, "send"))), "send: Closed");
}
