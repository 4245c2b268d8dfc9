// Mutexes and condition variables. Most of these would hang if a call blocked the thread.

#include <micro_thread/base/detail/park_ban.h>
#include <micro_thread/base/detail/thread_mutex.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <condition_variable>
#include <mutex>
#include <shared_mutex>

#include "stage.h"

namespace {

/// Each takes the lock across a wait. Gives the most that were inside at once.
template <class Guard, class Lock>
int most_inside(Lock& lock, int micro_threads) {
  int inside = 0;
  int most = 0;
  mt::exec_all_task(upto(micro_threads), [&](int) {
    const Guard guard(lock);
    most = std::max(most, ++inside);
    ::usleep(1000);
    mt::yield();
    --inside;
  });
  return most;
}

timespec in_a_moment(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  time.tv_nsec += 5'000'000;
  return {time.tv_sec + time.tv_nsec / 1'000'000'000, time.tv_nsec % 1'000'000'000};
}

}  // namespace

VIRTUAL_TEST(Locks, ThoseThatAreHeldAcrossAWaitLetInWhomTheyShould) {
  const mt::HookScope hooks;
  std::mutex plain;
  std::recursive_mutex recursive;
  std::shared_mutex shared;
  EXPECT_EQ(most_inside<std::lock_guard<std::mutex>>(plain, 100), 1);
  EXPECT_EQ(most_inside<std::lock_guard<std::recursive_mutex>>(recursive, 10), 1);
  EXPECT_EQ(most_inside<std::lock_guard<std::shared_mutex>>(shared, 10), 1);
  EXPECT_EQ(most_inside<std::shared_lock<std::shared_mutex>>(shared, 10), 10);
}

VIRTUAL_TEST(Locks, ARecursiveOneLetsItsHolderInAgainAndNobodyElse) {
  std::recursive_timed_mutex lock;
  const std::lock_guard before_the_scope(lock);
  const mt::HookScope hooks;
  for (int depth = 0; depth < 20; ++depth) {
    lock.lock();
    if (depth % 9 == 0) mt::yield();
  }
  for (int depth = 0; depth < 20; ++depth) {
    EXPECT_FALSE(start([&] { return lock.try_lock() || lock.try_lock_for(1ms); }).join());
    lock.unlock();
  }
}

VIRTUAL_TEST(Locks, WaitersAreServedInOrderAndIgnoreACancel) {
  const mt::HookScope hooks;
  std::mutex lock;
  std::vector<int> order;
  auto all = start([&] {
    mt::exec_all_task(upto(3), [&](int number) {
      for (int turn = 0; turn < 2; ++turn) {
        const std::lock_guard guard(lock);
        order.push_back(number);
        const mt::Shield shield;
        mt::sleep(1s).value();
      }
    });
  });
  mt::sleep(1ms).value();
  all.cancel();
  all.join();
  EXPECT_THAT(order, ElementsAre(0, 1, 2, 0, 1, 2));
}

VIRTUAL_TEST(Locks, ACallerOutsideAScopeParksForOneThatAHookedNeighbourHolds) {
  std::mutex lock;
  bool is_free = false;
  const auto holder = start([&] {
    const mt::HookScope hooks;
    const std::lock_guard guard(lock);
    is_free = mt::sleep(1s).has_value();
  });
  mt::yield();
  const std::lock_guard guard(lock);
  EXPECT_TRUE(is_free);
}

TEST(LocksDeathTest, ADeadlockWhereNothingMayParkIsReported) {
  const auto deadlock = [] {
    const mt::HookScope hooks;
    std::mutex lock;
    const std::lock_guard guard(lock);
    start([&] {
      const mt::detail::NoPark ban("a scanner");
      lock.lock();
    }).join();
  };
  EXPECT_DEATH(mt::run(deadlock), "deadlock: a scanner must not park, but it waits for the lock");
}

REAL_TEST(Locks, NeighboursRunWhileAPlainThreadKeepsOne) {
  const mt::HookScope hooks;
  for (const bool sleeps : {true, false}) {
    std::mutex lock;
    std::atomic<int> stage = 0;
    const std::jthread holder([&] {
      const std::lock_guard guard(lock);
      for (stage = 1; stage != 2;) sleeps ? std::this_thread::sleep_for(5ms) : void();
    });
    ASSERT_TRUE(eventually([&] { return stage == 1; }));
    const auto neighbour = start([&] { stage = 2; });
    const std::lock_guard guard(lock);
    EXPECT_EQ(stage, 2);
  }
}

TEST(Locks, SchedulersAndPlainThreadsShareAQueue) {
  std::mutex lock;
  std::condition_variable changed;
  int queued = 0;
  int taken = 0;
  const auto work = [&](int number) {
    for (int turn = 0; turn < 300; ++turn) {
      std::unique_lock guard(lock);
      changed.wait(guard, [&] { return number % 2 == 0 ? queued < 2 : queued > 0; });
      const int before = queued;
      if (turn % 3 == 0) mt::yield();
      queued = before + (number % 2 == 0 ? 1 : -1);
      taken += number % 2;
      changed.notify_all();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (const int number : upto(2)) {
      threads.emplace_back(work, number);
      threads.emplace_back([&] {
        mt::set_hooks(true).value();
        mt::run([&] { mt::exec_all_task(upto(6), work); });
      });
    }
  }
  EXPECT_EQ(taken, 7 * 300);
  EXPECT_EQ(queued, 0);
}

VIRTUAL_TEST(Locks, CallOnceMayWaitAndAnotherTakesOverIfItThrows) {
  const mt::HookScope hooks;
  std::once_flag flag;
  std::vector<int> runs;
  mt::exec_all_task(upto(4), [&](int number) {
    try {
      std::call_once(flag, [&] {
        runs.push_back(number);
        mt::sleep(1s).value();
        if (number == 0) throw std::runtime_error("on purpose");
      });
      EXPECT_EQ(runs.size(), 2);
    } catch (const std::runtime_error&) {
      EXPECT_EQ(number, 0);
    }
  });
  EXPECT_THAT(runs, ElementsAre(0, testing::Gt(0)));
}

VIRTUAL_TEST(Locks, AStaticsConstructorMayWaitAndNeighboursOutsideTheScopeWaitForIt) {
  const mt::HookScope outer;
  int runs = 0;
  std::once_flag flag;
  const auto slow = [&] { return ::usleep(1000) + ++runs; };
  mt::exec_all_task(upto(4), [&](int number) {
    const mt::HookScope hooks(number % 2 == 0);
    static const int made = slow();
    std::call_once(flag, slow);
    EXPECT_EQ(made, 1);
    EXPECT_EQ(runs, 2);
  });
}

VIRTUAL_TEST(Locks, OneThatIsTakenBeforeTheScopeOrAgainOutsideItStillKeepsOthersOut) {
  std::mutex plain;
  std::recursive_mutex recursive;
  int inside = 0;
  const auto stay = [&] {
    EXPECT_EQ(++inside, 1);
    ::usleep(1000);
    --inside;
  };
  mt::exec_all_task(upto(3), [&](int) {
    const std::lock_guard guard(plain);
    const mt::HookScope hooks;
    stay();
  });
  mt::exec_all_task(upto(3), [&](int) {
    const mt::HookScope hooks;
    const std::lock_guard guard(recursive);
    {
      const mt::HookScope off(false);
      const std::lock_guard again(recursive);
    }
    stay();
  });
}

REAL_TEST(Locks, AStalledSchedulerAtTheFrontOfTheLineHoldsUpNoOther) {
  const mt::HookScope hooks;
  std::mutex lock;
  std::atomic<int> stage = 0;
  std::unique_lock held(lock);
  mt::yield();
  std::thread stalled([&] {
    mt::run([&] {
      const mt::HookScope own;
      mt::exec_all_task([&] { const std::lock_guard guard(lock); },
                        [&] {
                          stage = 1;
                          while (stage != 2) std::this_thread::yield();
                        });
    });
  });
  EXPECT_TRUE(eventually([&] { return stage == 1; }));
  held.unlock();
  held.lock();
  stage = 2;
  held.unlock();
  stalled.join();
}

VIRTUAL_TEST(Locks, NothingParksUnderOneOfTheRuntimesOwn) {
  const mt::HookScope hooks;
  EXPECT_TRUE(mt::hooks_active());
  mt::detail::ThreadMutex own;
  const std::lock_guard guard(own);
  EXPECT_FALSE(mt::hooks_active());
}

ALIKE_TEST(Locks, ErrorsAndTimeoutsAreLibcs) {
  pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  NOTE(::pthread_cond_wait(&condition, &checked));
  NOTE(::pthread_mutex_lock(&checked));
  NOTE(::pthread_mutex_lock(&checked));
  timespec time = in_a_moment(CLOCK_REALTIME);
  NOTE(::pthread_cond_timedwait(&condition, &checked, &time));
  NOTE(::pthread_rwlock_wrlock(&shared));
  NOTE(::pthread_rwlock_rdlock(&shared));
  stage.later([&] {
    NOTE(::pthread_mutex_trylock(&checked));
    time = in_a_moment(CLOCK_MONOTONIC);
    NOTE(::pthread_mutex_clocklock(&checked, CLOCK_MONOTONIC, &time));
    NOTE(::pthread_rwlock_clockrdlock(&shared, CLOCK_MONOTONIC, &time));
  });
  stage.join();
  NOTE(::pthread_rwlock_unlock(&shared));
  NOTE(::pthread_mutex_unlock(&checked));

  sem_t semaphore;
  ::sem_init(&semaphore, 0, 0);
  NOTE(::sem_clockwait(&semaphore, CLOCK_MONOTONIC, &time));
  stage.later([&] { ::sem_post(&semaphore); });
  NOTE(::sem_wait(&semaphore));
  stage.join();
}

VIRTUAL_TEST(Conditions, ANotificationWakesOneOrAll) {
  const mt::HookScope hooks;
  std::mutex lock;
  std::condition_variable changed;
  int woken = 0;
  auto waiters = start([&] {
    mt::exec_all_task(upto(3), [&](int) {
      std::unique_lock guard(lock);
      changed.wait(
          guard);  // NOLINT(bugprone-spuriously-wake-up-functions): the wake-ups are what is counted.
      ++woken;
    });
  });
  mt::sleep(1s).value();
  changed.notify_one();
  mt::sleep(1s).value();
  EXPECT_EQ(woken, 1);
  changed.notify_all();
  waiters.join();
  EXPECT_EQ(woken, 3);
}

REAL_TEST(Conditions, AnotherProcessWakesAWaiter) {
  struct Shared {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_ready;
  };
  auto& shared = *static_cast<Shared*>(
      ::mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  pthread_mutexattr_t of_lock{};
  pthread_condattr_t of_condition{};
  ::pthread_mutexattr_setpshared(&of_lock, PTHREAD_PROCESS_SHARED);
  ::pthread_condattr_setpshared(&of_condition, PTHREAD_PROCESS_SHARED);
  ::pthread_mutex_init(&shared.lock, &of_lock);
  ::pthread_cond_init(&shared.changed, &of_condition);
  const mt::HookScope hooks;
  auto forker = start([&] {
    if (const pid_t child = ::fork(); child != 0) return ::waitpid(child, nullptr, 0) == child;
    ::pthread_mutex_lock(&shared.lock);
    shared.is_ready = true;
    ::pthread_cond_signal(&shared.changed);
    ::_exit(::pthread_mutex_unlock(&shared.lock));
  });
  ::pthread_mutex_lock(&shared.lock);
  while (!shared.is_ready) EXPECT_EQ(::pthread_cond_wait(&shared.changed, &shared.lock), 0);
  ::pthread_mutex_unlock(&shared.lock);
  EXPECT_TRUE(forker.join());
  ::munmap(&shared, sizeof shared);
}
