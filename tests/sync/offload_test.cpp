#include <latch>

#include "support/process.h"
#include "support/test.h"

namespace {

/// Gives the pool other bounds for one test.
struct PoolBounds {
  explicit PoolBounds(const mt::OffloadOptions& options) { mt::configure_offload(options).value(); }
  ~PoolBounds() { mt::configure_offload({}); }
};

/// Work that holds a pool thread until it is let go.
struct Blocker {
  Blocker() : task(start([this] { return mt::offload([this] { started.set(), go.wait(); }); })) {
    started.wait().value();
  }

  mt::Event started;
  std::latch go{1};
  mt::Task<mt::Result<void>> task;
};

}  // namespace

REAL_TEST(Offload, GivesTheValueTheErrorOrTheException) {
  EXPECT_NE(mt::offload([] { return std::this_thread::get_id(); }).value(), std::this_thread::get_id());
  EXPECT_FAILS(mt::offload([]() -> mt::Result<int> { return mt::Error(Errc::closed, "x"); }), Errc::closed);
  EXPECT_THROW((void)mt::offload([] { throw std::range_error("x"); }), std::range_error);
}

REAL_TEST(Offload, RunsSideBySideUpToTheBound) {
  const PoolBounds bounds({.max_threads = 3});
  std::latch three(3);
  std::atomic<int> running = 0;
  mt::exec_all_task(upto(30), [&](int n) {
    EXPECT_OK(mt::offload([&] {
      EXPECT_LE(++running, 3);
      if (n < 3) three.arrive_and_wait();
      std::this_thread::sleep_for(1ms);
      --running;
    }));
  });
}

REAL_TEST(Offload, QueuedWorkIsWithdrawnAndAFullQueueRefuses) {
  const PoolBounds bounds({.max_threads = 1, .max_queued = 1});
  Blocker blocker;
  const auto never_runs = [] { return mt::offload([] { ADD_FAILURE(); }); };
  auto queued = start(never_runs);
  mt::yield();
  EXPECT_THAT(outcome(never_runs()), HasSubstr("full (limit 1)"));
  queued.cancel();
  EXPECT_FAILS(queued.join(), Errc::cancelled);
  EXPECT_FAILS(mt::offload([] { ADD_FAILURE(); }, 5ms), Errc::timed_out);
  blocker.go.count_down();
}

REAL_TEST(Offload, StartedWorkIsAwaitedDespiteACancel) {
  Blocker blocker;
  blocker.task.cancel();
  EXPECT_FAILS(blocker.task.wait(10ms), Errc::timed_out);
  blocker.go.count_down();
  EXPECT_OK(blocker.task.join());
}

REAL_TEST(Offload, AbandonedWorkGoesOnAndItsResultIsFreed) {
  mt::Event started;
  const auto go = std::make_shared<std::latch>(1);
  auto task = start([&] {
    return mt::offload_abandonable([go, &started] {
      started.set();
      go->wait();
      return go;
    });
  });
  EXPECT_OK(started.wait());
  task.cancel();
  EXPECT_FAILS(task.join(), Errc::cancelled);
  go->count_down();
  EXPECT_TRUE(eventually([&] { return go.use_count() == 1; }));
}

VIRTUAL_TEST(Offload, TakesNoVirtualTime) {
  const auto sleeper = start([] { mt::sleep(1h); });
  const Stopwatch watch;
  EXPECT_OK(mt::offload([] { std::this_thread::sleep_for(5ms); }, 1ms));
  EXPECT_EQ(watch.elapsed(), 0s);
}

TEST(Offload, WorksInAForkedChild) {
  if (under_sanitizer()) GTEST_SKIP() << "sanitizers do not support new threads after a threaded fork";
  const auto use_the_pool = [] { mt::run([] { EXPECT_EQ(mt::offload([] { return 1; }, 10s).value(), 1); }); };
  use_the_pool();
  EXPECT_TRUE(passes_in_child(use_the_pool));
}
