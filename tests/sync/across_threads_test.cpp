#include "support/process.h"
#include "support/test.h"

namespace {

/// Runs `body(n)` as `each` micro-threads on each of three schedulers.
void on_three_schedulers(int each, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  for (const int thread : upto(3)) {
    threads.emplace_back([&, thread] {
      mt::run([&] { mt::exec_all_task(upto(each), [&](int n) { body(thread * each + n); }); });
    });
  }
}

}  // namespace

TEST(AcrossThreads, AMutexExcludesThoughTimedLocksGiveUp) {
  mt::Mutex mutex;
  int guarded = 0;
  std::atomic<int> entries = 0;
  on_three_schedulers(4, [&](int n) {
    for (int i = 0; i < 1000; ++i) {
      if (n % 2 == 0) {
        mutex.lock();
      } else if (!mutex.lock(i % 50 * 1us)) {
        continue;
      }
      const int seen = guarded;
      if (i % 3 == 0) mt::yield();
      guarded = seen + 1;
      mutex.unlock();
      entries.fetch_add(1, std::memory_order_relaxed);
    }
  });
  EXPECT_EQ(guarded, entries);
  EXPECT_TRUE(mutex.try_lock());
}

TEST(AcrossThreads, AConditionPassesATurnRound) {
  mt::Mutex mutex;
  mt::ConditionVariable changed;
  int turn = 0;
  on_three_schedulers(2, [&](int n) {
    for (int i = 0; i < 300; ++i) {
      std::unique_lock lock(mutex);
      ASSERT_OK(changed.wait(lock, [&] { return turn % 6 == n; }, 60s));
      ++turn;
      changed.notify_all();
    }
  });
  EXPECT_EQ(turn, 1800);
}

TEST(AcrossThreads, PermitsAreConservedAndLeaveNoStrayWakeUp) {
  mt::Semaphore permits(2);
  on_three_schedulers(4, [&](int) {
    for (int i = 0; i < 500; ++i) {
      const bool acquired = permits.acquire(i % 20 * 1us).has_value();
      EXPECT_OK(mt::sleep(0s));  // A grant's late letter would end this with an error.
      if (acquired) permits.release();
    }
  });
  EXPECT_TRUE(permits.try_acquire() && permits.try_acquire());
  EXPECT_FALSE(permits.try_acquire());
}

REAL_TEST(AcrossThreads, AWaiterMayDestroyTheEventThatWokeIt) {
  for (int i = 0; i < 300; ++i) {
    auto event = std::make_unique<mt::Event>();
    const std::jthread setter([raw = event.get()] { raw->set(); });
    EXPECT_OK(event->wait(60s));
    event.reset();
  }
}

REAL_TEST(AcrossThreads, ThousandsWokenAtOnceEachRunOnce) {
  const int count = under_sanitizer() ? 1000 : 20'000;
  mt::Event go;
  int parked = 0;
  int woken = 0;
  std::jthread setter;
  mt::exec_all_task(upto(count), [&](int) {
    if (++parked == count) setter = std::jthread([&] { go.set(); });
    if (go.wait()) ++woken;
  });
  EXPECT_EQ(woken, count);
}
