#include <sched.h>

#include <map>

#include "service/helpers.h"
#include "support/process.h"

namespace {

mt::SchedulerThreads start_threads(std::size_t count) {
  return mt::SchedulerThreads::start({.count = count}).value();
}

std::vector<int> own_cpus() {
  cpu_set_t set;
  ::sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cpus;
  std::ranges::copy_if(upto(CPU_SETSIZE), std::back_inserter(cpus),
                       [&](int cpu) { return CPU_ISSET(static_cast<std::size_t>(cpu), &set); });
  return cpus;
}

}  // namespace

REAL_TEST(SchedulerThreads, RunOnGivesTheValueOrTheException) {
  const auto threads = start_threads(3);
  for (std::size_t index = 0; index < 3; ++index) {
    const auto nested = [&] { return threads.run_on(index, [&] { return threads.current_index(); }); };
    EXPECT_EQ(threads.run_on(0, nested).value(), index);
  }
  EXPECT_EQ(threads.current_index(), std::nullopt);
  EXPECT_THROW((void)threads.run_on(1, [] { throw std::range_error("x"); }), std::range_error);
  EXPECT_THAT(outcome(threads.run_on(3, [] {})), HasSubstr("none has that index"));
}

TEST(SchedulerThreads, WorkFromAPlainThread) {
  auto threads = start_threads(1);
  EXPECT_OK(threads.run_on(0, [] { return mt::sleep(1ms); }));
  EXPECT_OK(threads.stop(60s));
  EXPECT_FAILS(threads.run_on(0, [] {}), Errc::closed);
}

REAL_TEST(SchedulerThreads, TheCallersDeadlineAndCancelReachTheWork) {
  const auto threads = start_threads(1);
  EXPECT_FAILS(threads.run_on(0, hang, 5ms), Errc::timed_out);
  mt::Event started;
  auto caller = start([&] { return threads.run_on(0, [&] { return started.set(), hang(); }); });
  EXPECT_OK(started.wait());
  caller.cancel();
  EXPECT_EQ(outcome(caller.join()), "sleep: Cancelled");
}

REAL_TEST(SchedulerThreads, WorkThatHasNotStartedIsWithdrawn) {
  const auto threads = start_threads(1);
  mt::Event blocked;
  mt::Event go;
  auto hog = start([&] { return threads.run_on(0, [&] { return blocked.set(), hog_until(go); }); });
  EXPECT_OK(blocked.wait());
  EXPECT_FAILS(threads.run_on(0, [] { ADD_FAILURE(); }, 5ms), Errc::timed_out);
  go.set();
  EXPECT_TRUE(hog.join().value());
  EXPECT_OK(threads.run_on(0, [] {}));
}

REAL_TEST(SchedulerThreads, AStopRefusesDrainsCancelsAndJoins) {
  for (const bool in_time : {true, false}) {
    auto threads = start_threads(2);
    mt::Event started;
    mt::Event go;
    std::string detached;
    auto work = start([&] {
      return threads.run_on(1, [&] {
        mt::spawn_detached([&] { detached = outcome(hang()); }).value();
        return started.set(), go.wait();
      });
    });
    EXPECT_OK(started.wait());
    auto stop = start([&] { return threads.stop(in_time ? 60s : 5ms); });
    mt::yield();
    EXPECT_FAILS(threads.run_on(0, [] {}), Errc::closed);
    if (in_time) go.set();
    EXPECT_EQ(stop.join().has_value(), in_time);
    EXPECT_EQ(outcome(work.join()), in_time ? "ok" : "wait for an event: Cancelled");
    EXPECT_EQ(detached, "sleep: Cancelled");
  }
}

TEST(SchedulerThreads, ArePinnedInOrderWithinTheProcesssCpus) {
  const std::vector<int> cpus = own_cpus();
  EXPECT_EQ(mt::available_cpus(), cpus);
  const auto threads = mt::SchedulerThreads::start({.count = cpus.size() + 1, .pin = true}).value();
  for (std::size_t index = 0; index < threads.size(); ++index) {
    EXPECT_THAT(threads.run_on(index, own_cpus).value(), ElementsAre(cpus[index % cpus.size()]));
  }
  EXPECT_EQ(threads.run_on(0, [] { return mt::offload(own_cpus); }).value(), cpus);
}

TEST(SchedulerThreadsDeathTest, UnderTasksetThereIsOneAndAnotherCpuIsRefused) {
  const std::vector<int> cpus = own_cpus();
  if (cpus.size() < 2) GTEST_SKIP() << "it needs two CPUs";
  const auto confined = [&] {
    cpu_set_t only{};
    CPU_SET(static_cast<std::size_t>(cpus[1]), &only);
    ::sched_setaffinity(0, sizeof only, &only);
    const auto threads = mt::SchedulerThreads::start({.pin = true}).value();
    fmt::print(stderr, "{} on {}; {}", threads.size(), threads.run_on(0, ::sched_getcpu).value(),
               outcome(mt::SchedulerThreads::start({.cpus = {cpus[0]}})));
    ::_exit(0);
  };
  EXPECT_EXIT(confined(), testing::ExitedWithCode(0),
              fmt::format("1 on {}; pin to CPU {}: .*may not use it", cpus[1], cpus[0]));
}

TEST(SchedulerThreads, ASchedulerThatCannotStartIsAnError) {
  EXPECT_THAT(outcome(mt::SchedulerThreads::start({.count = 2, .scheduler = {.stack_size = 1}})),
              HasSubstr("too small"));
  EXPECT_THAT(outcome(mt::Services::start({.workers = {.scheduler = {.stack_size = 1}}})),
              HasSubstr("too small"));
  EXPECT_THAT(outcome(mt::SchedulerThreads::start({.count = 1'000'000})), HasSubstr("(limit 4096)"));
}

REAL_TEST(Sharded, EachKeyHasOneOwnerAndEachShardOneThread) {
  struct Shard {
    ~Shard() { EXPECT_EQ(home, std::this_thread::get_id()); }
    std::thread::id home = std::this_thread::get_id();
    std::map<int, int> counts;
  };
  const auto threads = start_threads(3);
  const auto sharded = mt::Sharded<Shard>::create(threads).value();
  mt::exec_all_task(upto(6), [&](int caller) {
    EXPECT_OK(threads.run_on(static_cast<std::size_t>(caller % 3), [&] {
      for (const int key : upto(90))
        EXPECT_OK(sharded.call(key * 3, [&](Shard& shard) { ++shard.counts[key * 3]; }));
    }));
  });
  for (std::size_t index = 0; index < sharded.size(); ++index) {
    const auto counts = sharded.call_shard(index, [](Shard& shard) { return shard.counts; }).value();
    EXPECT_GT(counts.size(), 15);
    EXPECT_THAT(counts, testing::Each(testing::Pair(testing::_, 6)));
  }
  EXPECT_EQ(sharded.owner_of("key"), sharded.owner_of(std::string("key")));
}
