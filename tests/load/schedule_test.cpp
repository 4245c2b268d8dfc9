#include <load/schedule.h>
#include <rapidcheck.h>

#include "support/test.h"

namespace {

constexpr mt::TimePoint origin(1h);

}  // namespace

TEST(Schedule, AnOpenLoopKeepsItsTimesHoweverLateItIsAsked) {
  load::Schedule schedule({.duration = 1s, .rate = 100}, origin);
  EXPECT_EQ(schedule.take(origin), origin);
  EXPECT_EQ(schedule.take(origin + 9ms), std::nullopt);
  EXPECT_EQ(schedule.take(origin + 5s), origin + 10ms);
  EXPECT_EQ(schedule.drop_until(origin + 40ms), 3U);
  EXPECT_EQ(schedule.next_due(), origin + 50ms);
  EXPECT_FALSE(schedule.exhausted(origin + 5s));
  EXPECT_EQ(schedule.drop_until(origin + 5s), 95U);
  EXPECT_TRUE(schedule.exhausted(origin + 5s));
}

TEST(Schedule, AClosedLoopEndsWithItsDurationOrItsCount) {
  load::Schedule schedule({.duration = 1s, .requests = 1}, origin);
  EXPECT_EQ(schedule.take(origin + 1s), std::nullopt);
  EXPECT_EQ(schedule.take(origin + 1ms), origin + 1ms);
  EXPECT_TRUE(schedule.exhausted(origin + 1ms));
}

TEST(Schedule, EveryRequestOfEveryShareIsTakenOrDroppedOnce) {
  const auto between = [](std::size_t least, std::size_t most) {
    return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
  };
  EXPECT_TRUE(rc::check([&] {
    load::Plan plan{.threads = between(1, 5), .requests = between(1, 2000), .rate = between(1, 10'000'000)};
    plan.connections = between(plan.threads, 20);
    std::uint64_t seen = 0;
    std::size_t connections = 0;
    for (std::size_t thread = 0; thread < plan.threads; ++thread) {
      connections += plan.share(thread).connections;
      load::Schedule schedule(plan.share(thread), origin);
      while (const auto due = schedule.next_due()) {
        RC_ASSERT(schedule.drop_until(*due - 1ns) == 0U);
        RC_ASSERT(schedule.take(*due) == due);
        seen += 1 + schedule.drop_until(*due + 3us);
      }
    }
    RC_ASSERT(seen == *plan.requests);
    RC_ASSERT(connections == plan.connections);
  }));
}
