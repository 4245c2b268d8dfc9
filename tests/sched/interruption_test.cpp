// Deadlines, cancellation and shields.

#include "support/process.h"
#include "support/test.h"

VIRTUAL_TEST(DeadlineScope, BindsWaitsAndOnlyTightens) {
  const Stopwatch watch;
  {
    const mt::DeadlineScope outer(3s);
    {
      const mt::DeadlineScope inner(1s);
      EXPECT_FAILS(hang(), Errc::timed_out);
      EXPECT_FAILS(mt::check_interrupted(), Errc::timed_out);
      EXPECT_EQ(watch.elapsed(), 1s);
    }
    const mt::DeadlineScope looser(1h);
    EXPECT_OK(mt::sleep(1s));
    EXPECT_FAILS(mt::sleep(1min), Errc::timed_out);
    EXPECT_EQ(watch.elapsed(), 3s);
  }
  EXPECT_TRUE(mt::current_deadline().is_never());
}

VIRTUAL_TEST(DeadlineScope, OnlyJoinedChildrenInheritIt) {
  const mt::DeadlineScope budget(1s);
  std::vector<bool> unbound;
  const auto note = [&] { unbound.push_back(mt::current_deadline().is_never()); };
  start([&] { start(note).join(); }).join();
  mt::spawn_detached(note).value();
  const mt::Timer timer = mt::after(0s, note).value();
  mt::sleep(1ms);
  EXPECT_THAT(unbound, ElementsAre(false, true, true));
}

VIRTUAL_TEST(Cancel, IsStickyInsideCatchAndDestructorsRunOnce) {
  int destroyed = 0;
  auto task = start([&] {
    const std::shared_ptr<void> counter(nullptr, [&](void*) { ++destroyed; });
    try {
      throw std::range_error("x");
    } catch (...) {
      while (mt::sleep(1s)) {
      }
      EXPECT_FAILS(mt::sleep(1s), Errc::cancelled);
      EXPECT_FAILS(mt::Semaphore(1).acquire(), Errc::cancelled);
      EXPECT_FAILS(mt::check_interrupted(), Errc::cancelled);
    }
  });
  mt::sleep(2500ms);
  const Stopwatch watch;
  task.cancel();
  task.join();
  EXPECT_EQ(watch.elapsed(), 0s);
  EXPECT_EQ(destroyed, 1);
}

REAL_TEST(Cancel, ReachesATreeDeeperThanAStack) {
  const std::function<mt::Result<void>(int)> descend = [&](int left) {
    return left == 0 ? hang() : start([&] { return descend(left - 1); }).join();
  };
  const int depth = under_sanitizer() ? 200 : 20'000;
  auto top = start([&] { return descend(depth); });
  while (mt::scheduler_stats().micro_threads <= static_cast<std::size_t>(depth)) mt::yield();
  start([&] { top.cancel(); }).join();
  EXPECT_FAILS(top.join(), Errc::cancelled);
}

REAL_TEST(Cancel, ReachesChildrenSpawnedAfterIt) {
  auto task = start([] { return start(hang).join(); });
  task.cancel();
  EXPECT_FAILS(task.join(), Errc::cancelled);
}

VIRTUAL_TEST(Cancel, DoesNotUndoAnEarlierWakeUp) {
  mt::Event event;
  auto task = start([&] { return event.wait(); });
  mt::yield();
  event.set();
  task.cancel();
  EXPECT_OK(task.join());
}

VIRTUAL_TEST(Shield, HoldsBackCancelAndDeadline) {
  const mt::DeadlineScope budget(1s);
  auto task = start([] {
    auto earlier_child = start(hang);
    {
      const mt::Shield shield(10s);
      EXPECT_OK(mt::sleep(2s));
      EXPECT_TRUE(earlier_child.done());
      EXPECT_OK(start([] { return mt::sleep(2s); }).join());
      EXPECT_FAILS(hang(), Errc::timed_out);
    }
    EXPECT_FAILS(hang(), Errc::cancelled);
    EXPECT_FAILS(earlier_child.join(), Errc::cancelled);
  });
  mt::yield();
  task.cancel();
  task.join();
}

VIRTUAL_TEST(Shield, ItsEndCancelsTheChildrenThatItCovered) {
  auto task = start([] {
    mt::Task<mt::Result<void>> child;
    {
      const mt::Shield shield;
      child = start(hang);
      EXPECT_FAILS(child.wait(1s), Errc::timed_out);
    }
    return child.join();
  });
  task.cancel();
  EXPECT_FAILS(task.join(), Errc::cancelled);
}

VIRTUAL_TEST(Cancel, ReachesATaskThroughWhoeverJoinsIt) {
  for (const bool before_the_join : {false, true}) {
    auto not_its_child = start(hang);
    auto joiner = start([&] { return not_its_child.join(); });
    if (!before_the_join) mt::sleep(1s);
    joiner.cancel();
    EXPECT_FAILS(joiner.join(), Errc::cancelled);
  }
}
