#include "support/test.h"

namespace {

auto gives(int value, mt::Duration delay) {
  return [=]() -> mt::Result<int> { return mt::sleep(delay).map([=] { return value; }); };
}

auto fails(Errc code, mt::Duration delay) {
  return [=]() -> mt::Result<int> {
    mt::sleep(delay);
    return mt::Error(code, "test");
  };
}

}  // namespace

VIRTUAL_TEST(TaskGroup, FastFailingThrowingAndStuckTasksEachHaveTheirOutcome) {
  auto parent = start([] {
    mt::TaskGroup<int> group;
    group.spawn(gives(1, 0s));
    group.spawn(fails(Errc::closed, 0s));
    group.spawn([]() -> int { throw std::range_error("x"); });
    group.spawn(gives(4, 1h));
    EXPECT_THROW(group.wait_all(), std::range_error);
    EXPECT_EQ(mt::scheduler_stats().micro_threads, 1);
    EXPECT_EQ(group[0].value(), 1);
    EXPECT_FAILS(group[1], Errc::closed);
    EXPECT_FAILS(group[2], Errc::threw);
    EXPECT_FAILS(group[3], Errc::cancelled);
  });
  mt::sleep(1s);
  parent.cancel();
  parent.join();
}

VIRTUAL_TEST(TaskGroup, TheFirstSuccessCancelsAndJoinsTheRest) {
  const Stopwatch watch;
  mt::TaskGroup<int> group;
  group.spawn(gives(10, 3s));
  group.spawn(fails(Errc::closed, 1s));
  group.spawn(gives(30, 2s));
  EXPECT_EQ(group.wait_first().value(), 2);
  EXPECT_EQ(watch.elapsed(), 2s);
  EXPECT_FAILS(group[0], Errc::cancelled);
  EXPECT_EQ(mt::scheduler_stats().micro_threads, 0);
}

VIRTUAL_TEST(TaskGroup, AQuorumComesInTheOrderOfEnding) {
  mt::TaskGroup<int> group;
  for (const auto delay : {3s, 2s, 1h + 0s, 1s}) group.spawn(gives(0, delay));
  EXPECT_THAT(group.wait_any(3).value(), ElementsAre(3, 1, 0));
}

VIRTUAL_TEST(TaskGroup, AQuorumFailsAsSoonAsItIsOutOfReach) {
  const Stopwatch watch;
  mt::TaskGroup<int> group;
  group.spawn(gives(0, 1h));
  group.spawn(fails(Errc::busy, 2s));
  group.spawn(fails(Errc::closed, 1s));
  EXPECT_FAILS(group.wait_any(2), Errc::closed);
  EXPECT_EQ(watch.elapsed(), 2s);
}

REAL_TEST(TaskGroup, TooFewTasksIsAnError) {
  EXPECT_THAT(outcome(mt::TaskGroup<>().wait_first()), HasSubstr("too few"));
}

SCHEDULER_TEST(TaskGroup, AFailedSpawnIsAnOutcomeToo, .max_micro_threads = 1) {
  mt::TaskGroup<int> group;
  EXPECT_OK(group.spawn(gives(1, 0s)));
  EXPECT_FAILS(group.spawn(gives(2, 0s)), Errc::too_many_micro_threads);
  group.wait_all();
  EXPECT_EQ(group[0].value(), 1);
  EXPECT_FAILS(group[1], Errc::too_many_micro_threads);
}

REAL_TEST(TaskGroup, TheDestructorEndsTasksThatTasksSpawned) {
  std::string end;
  {
    mt::TaskGroup<> group;
    group.spawn([&] { return group.spawn([&] { end = outcome(hang()); }); });
    mt::yield();
  }
  EXPECT_EQ(end, "sleep: Cancelled");
}

VIRTUAL_TEST(TaskGroup, ABackupThatATaskSpawnedMayWin) {
  const Stopwatch watch;
  mt::TaskGroup<int> group;
  group.spawn([&] { return group.spawn(gives(2, 1s)), gives(1, 1h)(); });
  EXPECT_EQ(group.wait_first().value(), 1);
  EXPECT_EQ(watch.elapsed(), 1s);
}

VIRTUAL_TEST(TaskGroup, AWaitsDeadlineEndsTheTasks) {
  const Stopwatch watch;
  mt::TaskGroup<int> group;
  group.spawn(gives(1, 1h));
  EXPECT_FAILS(group.wait_first(1s), Errc::timed_out);
  group.spawn(gives(1, 1h));
  const mt::DeadlineScope budget(1s);
  EXPECT_FAILS(group.wait_all(), Errc::timed_out);
  EXPECT_EQ(watch.elapsed(), 2s);
  EXPECT_EQ(mt::scheduler_stats().micro_threads, 0);
}
