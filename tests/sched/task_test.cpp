#include "support/test.h"

REAL_TEST(Task, ChildrenAreQueuedAndRunInOrder) {
  std::string order;
  const auto twice = [&](char name) {
    return start([&order, name] {
      order += name;
      mt::yield();
      order += name;
    });
  };
  auto a = twice('a');
  auto b = twice('b');
  order += '-';
  b.join();
  EXPECT_EQ(order, "-abab");
  EXPECT_TRUE(a.done());
}

REAL_TEST(Task, JoinGivesTheValueOrRethrows) {
  EXPECT_EQ(*start([owned = std::make_unique<int>(7)]() mutable { return std::move(owned); }).join(), 7);
  EXPECT_THROW(start([] { throw std::range_error("x"); }).join(), std::range_error);
}

REAL_TEST(Task, HasItsName) {
  EXPECT_EQ(mt::current_name(), "main");
  const auto name = [] { return std::string(mt::current_name()); };
  EXPECT_EQ(start(name, {.name = std::string(100, 'n')}).join(), std::string(31, 'n'));
  EXPECT_EQ(start(name).join(), "");
}

REAL_TEST(Task, DroppingTheHandleCancelsAndJoins) {
  std::string end;
  {
    const auto task = start([&] { end = outcome(hang()); });
  }
  EXPECT_EQ(end, "sleep: Cancelled");
}

REAL_TEST(Task, AnExceptionThatNobodyJoinsIsLogged) {
  (void)start([] { throw std::range_error("lost\nline"); });
  EXPECT_THAT(CapturedLog::take(), HasSubstr("never joined threw: lost\\x0aline"));
}

VIRTUAL_TEST(Task, WaitGivesUpAndLeavesTheChildAlone) {
  auto task = start([] { return mt::sleep(2s); });
  EXPECT_FAILS(task.wait(1s), Errc::timed_out);
  EXPECT_OK(task.wait());
  EXPECT_OK(task.join());
}

VIRTUAL_TEST(Task, MayOutliveItsParent) {
  auto grandchild = start([] { return start([] { return mt::sleep(1s); }); }).join();
  auto unrelated = start(hang);  // It reuses the parent's record.
  unrelated.cancel();
  EXPECT_OK(grandchild.join());
}

REAL_TEST(Task, CapturesAreReleasedWhenTheChildEnds) {
  const auto shared = std::make_shared<int>();
  auto task = start([shared] {});
  EXPECT_OK(task.wait());
  EXPECT_EQ(shared.use_count(), 1);
}

TEST(TaskDeathTest, ADetachedExceptionEndsTheProcessWithTheName) {
  const auto body = [] {
    mt::spawn_detached([] { throw std::range_error("boom"); }, {.name = "loner"}).value();
  };
  EXPECT_DEATH(mt::run(body), "uncaught exception in micro-thread 1 \"loner\": boom");
}

TEST(TaskDeathTest, UseFromAnotherThreadIsReported) {
  const auto body = [] {
    auto task = start(hang);
    std::thread([&] { task.cancel(); }).join();
  };
  EXPECT_DEATH(mt::run(body), "outside its own scheduler");
}
