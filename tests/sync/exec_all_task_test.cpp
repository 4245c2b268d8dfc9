#include <list>

#include "support/test.h"

VIRTUAL_TEST(ExecAllTask, RunsSideBySideAndKeepsTheOrder) {
  const Stopwatch watch;
  const auto results = mt::exec_all_task(std::list{3, 1, 2}, [](int n) {
    mt::sleep(n * 1s);
    return std::make_unique<int>(n);
  });
  EXPECT_EQ(watch.elapsed(), 3s);
  EXPECT_THAT(std::vector({**results.at(0), **results.at(1), **results.at(2)}), ElementsAre(3, 1, 2));
}

REAL_TEST(ExecAllTask, TakesCallablesOfDifferentTypes) {
  const auto [number, text, nothing] = mt::exec_all_task(
      [] { return 1; }, []() -> mt::Result<std::string> { return mt::Error(Errc::closed, "x"); }, [] {});
  EXPECT_EQ(number.value(), 1);
  EXPECT_FAILS(text, Errc::closed);
  EXPECT_OK(nothing);
}

REAL_TEST(ExecAllTask, AMappedResultIsNotWrappedTwice) {
  const auto [mapped] =
      mt::exec_all_task([] { return mt::Result<int>(mt::Error(Errc::closed, "x")).map(std::negate()); });
  EXPECT_FAILS(mapped, Errc::closed);
}

REAL_TEST(ExecAllTask, NestsAndMayChangeItsItems) {
  std::vector<std::vector<int>> rows{{1, 2}, {}, {3}};
  mt::exec_all_task(rows,
                    [](std::vector<int>& row) { mt::exec_all_task(row, [](int& cell) { cell *= 2; }); });
  EXPECT_EQ(rows, (std::vector<std::vector<int>>{{2, 4}, {}, {6}}));
}

VIRTUAL_TEST(ExecAllTask, TheCapIsKeptAndKeptFull) {
  const Stopwatch watch;
  const auto starts = mt::exec_all_task(std::array{10s, 1s, 2s, 1s},
                                        [&](auto length) {
                                          const mt::Duration started = watch.elapsed();
                                          mt::sleep(length);
                                          return started;
                                        },
                                        {.max_parallel = 2});
  EXPECT_THAT(std::vector({*starts[0], *starts[1], *starts[2], *starts[3]}), ElementsAre(0s, 0s, 1s, 3s));
}

VIRTUAL_TEST(ExecAllTask, NothingStartsAfterTheDeadline) {
  const mt::DeadlineScope budget(1s);
  const auto [first, second] = mt::exec_all_task({.max_parallel = 1}, hang, [] { ADD_FAILURE(); });
  EXPECT_EQ(outcome(first), "sleep: Deadline passed");
  EXPECT_EQ(outcome(second), "start a task: Deadline passed");
}

VIRTUAL_TEST(ExecAllTask, RethrowsTheFirstTasksExceptionAfterAllHaveEnded) {
  bool slow_one_ended = false;
  const auto late_thrower = [] {
    mt::sleep(1s);
    throw std::range_error("first");
  };
  EXPECT_THROW(mt::exec_all_task(
                   late_thrower, [] { throw std::logic_error("second"); },
                   [&] { slow_one_ended = mt::sleep(2s).has_value(); }),
               std::range_error);
  EXPECT_TRUE(slow_one_ended);
}

VIRTUAL_TEST(ExecAllTask, CancellingTheParentEndsEveryChild) {
  auto parent = start([] {
    const auto [fast, stuck, unstarted] =
        mt::exec_all_task({.max_parallel = 1}, [] { return 1; }, hang, hang);
    EXPECT_EQ(fast.value(), 1);
    EXPECT_EQ(outcome(stuck), "sleep: Cancelled");
    EXPECT_EQ(outcome(unstarted), "start a task: Cancelled");
    EXPECT_EQ(mt::scheduler_stats().micro_threads, 1);
  });
  mt::sleep(1s);
  parent.cancel();
  parent.join();
}

SCHEDULER_TEST(ExecAllTask, ASpawnThatFailsMidwayIsThatTasksOutcome, .max_micro_threads = 2) {
  const auto results = mt::exec_all_task(upto(4), [](int n) { return n; });
  EXPECT_EQ(results[1].value(), 1);
  EXPECT_FAILS(results[2], Errc::too_many_micro_threads);
  EXPECT_FAILS(results[3], Errc::too_many_micro_threads);
  EXPECT_EQ(mt::scheduler_stats().micro_threads, 0);
}
