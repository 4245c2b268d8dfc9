#include "support/test.h"

VIRTUAL_TEST(Mutex, IsHeldAcrossWaitsAndServesInOrder) {
  mt::Mutex mutex;
  std::string order;
  mt::exec_all_task(std::string("abc"), [&](char name) {
    for (int turn = 0; turn < 2; ++turn) {
      const std::lock_guard lock(mutex);
      order += name;
      mt::sleep(1s);
      order += name;
    }
  });
  EXPECT_EQ(order, "aabbccaabbcc");
}

VIRTUAL_TEST(Mutex, ATimedLockGivesUpButAPlainOneIgnoresCancel) {
  mt::Mutex mutex;
  mutex.lock();
  EXPECT_FAILS(start([&] { return mutex.lock(1s); }).join(), Errc::timed_out);
  auto plain = start([&] { const std::lock_guard lock(mutex); });
  plain.cancel();
  EXPECT_FAILS(plain.wait(1s), Errc::timed_out);
  mutex.unlock();
  plain.join();
  EXPECT_TRUE(mutex.try_lock());
}

TEST(MutexDeathTest, MisuseIsReported) {
  mt::Mutex mutex;
  EXPECT_DEATH(mutex.lock(), "no scheduler");
  EXPECT_DEATH(mutex.unlock(), "not locked");
  EXPECT_DEATH(mt::run([&] { mutex.lock(), mutex.lock(); }), "already holds");
}

VIRTUAL_TEST(ConditionVariable, NotifyOneWakesOneAndATimeoutRetakesTheLock) {
  mt::Mutex mutex;
  mt::ConditionVariable changed;
  const auto waiter = [&] {
    std::unique_lock lock(mutex);
    mt::Result<void> result = changed.wait(lock, 2s);
    EXPECT_FALSE(mutex.try_lock());
    return result;
  };
  const auto [first, second, notifier] = mt::exec_all_task(waiter, waiter, [&] { changed.notify_one(); });
  EXPECT_OK(first);
  EXPECT_FAILS(second, Errc::timed_out);
}

VIRTUAL_TEST(ConditionVariable, MayBeDestroyedOnceAllAreNotified) {
  mt::Mutex mutex;
  auto changed = std::make_unique<mt::ConditionVariable>();
  auto waiter = start([&] {
    std::unique_lock lock(mutex);
    return changed->wait(lock);
  });
  mt::yield();
  waiter.cancel();
  changed->notify_all();
  changed.reset();
  EXPECT_OK(waiter.join());
}

VIRTUAL_TEST(Semaphore, BoundsConcurrencyAndServesInOrder) {
  mt::Semaphore permits(2);
  const Stopwatch watch;
  mt::exec_all_task(upto(6), [&](int n) {
    EXPECT_OK(permits.acquire());
    EXPECT_EQ(watch.elapsed(), n / 2 * 1s);
    mt::sleep(1s);
    permits.release();
  });
}

VIRTUAL_TEST(Semaphore, APermitThatMeetsATimeoutIsNotLost) {
  mt::Semaphore permits(0);
  const auto [released, acquired] = mt::exec_all_task(
      [&] {
        mt::sleep(1s);
        permits.release();
      },
      [&] { return permits.acquire(1s); });
  EXPECT_NE(acquired.has_value(), permits.try_acquire());
}

VIRTUAL_TEST(Event, WakesEveryWaiterEvenIfResetAtOnce) {
  mt::Event event;
  const auto wait = [&] { return event.wait(1s); };
  const auto [first, second, setter] = mt::exec_all_task(wait, wait, [&] { event.set(), event.reset(); });
  EXPECT_OK(first);
  EXPECT_OK(second);
  EXPECT_FAILS(wait(), Errc::timed_out);
  event.set();
  EXPECT_OK(wait());
}

REAL_TEST(ConditionVariable, AStreamOfNotificationsCannotOutlastTheDeadline) {
  mt::Mutex mutex;
  mt::ConditionVariable changed;
  const auto notifier = start([&] {
    while (mt::check_interrupted()) changed.notify_all(), mt::yield();
  });
  std::unique_lock lock(mutex);
  EXPECT_FAILS(changed.wait(lock, [] { return false; }, 10ms), Errc::timed_out);
}
