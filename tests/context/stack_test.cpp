#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>

#include "support/process.h"
#include "support/test.h"

namespace {

constexpr std::size_t kib = 1024;
constexpr unsigned guard_advice = 102;

[[gnu::noinline]] std::size_t recurse(std::size_t depth) {
  const volatile std::size_t kept = depth;
  return depth == SIZE_MAX ? 0 : recurse(depth + 1) + kept;
}

template <std::size_t Size>
[[gnu::noinline, gnu::no_sanitize_address]] void touch(std::size_t step) {
  volatile char bytes[Size];
  for (std::size_t i = 0; i < Size; i += step) bytes[i] = 1;
  (void)bytes[0];
}

void run_named(void (*body)(), std::size_t stack_size = 0) {
  mt::run([&] {
    const auto neighbour = start(hang);
    start(body, {.name = "culprit", .stack_size = stack_size}).join();
  });
}

/// Spawns parked children until that fails, and checks that they are unharmed.
mt::Error spawn_until_failure() {
  std::vector<mt::Task<mt::Result<void>>> tasks;
  tasks.reserve(100'000);
  while (true) {
    auto task = mt::spawn([] { return mt::sleep(1ms); });
    if (!task) {
      for (auto& earlier : tasks) EXPECT_OK(earlier.join());
      return task.error();
    }
    tasks.push_back(std::move(*task));
  }
}

}  // namespace

TEST(StackDeathTest, EndlessRecursionNamesTheMicroThread) {
  EXPECT_DEATH(run_named([] { recurse(0); }),
               "stack overflow in micro-thread 2 \"culprit\", whose stack is 128 KiB");
}

TEST(StackDeathTest, AFrameLargerThanTheGuardCannotStepOverIt) {
  EXPECT_DEATH(run_named([] { touch<256 * kib>(SIZE_MAX / 2); }, 32 * kib),
               "\"culprit\", whose stack is 32 KiB");
}

TEST(StackDeathTest, AnUnnamedChildIsNamedAfterItsParent) {
  EXPECT_DEATH(run_named([] { mt::exec_all_task([] { recurse(0); }); }), "micro-thread 3 under \"culprit\"");
}

TEST(StackDeathTest, TheFirstMicroThreadIsNamedToo) {
  EXPECT_DEATH(std::thread([] { mt::run([] { recurse(0); }); }).join(),
               "overflow in micro-thread 0 \"main\"");
}

TEST(StackDeathTest, GuardsWorkWithoutTheAdvice) {
  for (const int answer : {EINVAL, 0}) {  // An old kernel refuses; an emulator agrees and does nothing.
    const auto overflow = [answer] {
      forbid_system_call(SYS_madvise, answer, guard_advice);
      run_named([] { recurse(0); });
    };
    EXPECT_DEATH(overflow(), "stack overflow in micro-thread 2");
  }
}

TEST(StackDeathTest, OtherFaultsReachTheProgramsHandler) {
  const auto fault = [] {
    (void)std::signal(SIGSEGV, [](int) { ::_exit(42); });
    run_named([] {
      *static_cast<volatile char*>(::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
    });
  };
  EXPECT_EXIT(fault(), testing::ExitedWithCode(42), "^$");
}

REAL_TEST(Stack, TheWholeStatedSizeIsUsable) {
  for (const auto& result : mt::exec_all_task(upto(32), [](int) { touch<124 * kib>(kib), mt::yield(); }))
    EXPECT_OK(result);
  start([] { touch<1000 * kib>(kib); }, {.stack_size = 1024 * kib}).join();
}

REAL_TEST(Stack, AnEndingMicroThreadPassesItsStackOnlyToItsOwnSize) {
  const auto small = start([] {}, {.stack_size = 16 * kib});
  start([] { touch<100 * kib>(kib); }).join();
  const auto frames = mt::exec_all_task(upto(2), [](int) { return __builtin_frame_address(0); });
  EXPECT_EQ(*frames[0], *frames[1]);
}

REAL_TEST(Stack, ASizeOutOfRangeIsRefused) {
  EXPECT_THAT(outcome(mt::spawn([] {}, {.stack_size = 100})), HasSubstr("too small (limit 16384)"));
  EXPECT_THAT(outcome(mt::spawn([] {}, {.stack_size = SIZE_MAX})), HasSubstr("too large"));
}

SCHEDULER_TEST(Stack, SpawnPastTheCapNamesIt, .max_micro_threads = 10) {
  const mt::Error error = spawn_until_failure();
  EXPECT_EQ(error, Errc::too_many_micro_threads);
  EXPECT_THAT(error.message(), HasSubstr("max_micro_threads (limit 10)"));
  EXPECT_EQ(mt::scheduler_stats().spawned, 10);
  EXPECT_EQ(start([] { return 1; }).join(), 1);
}

TEST(Stack, RunningOutOfAddressSpaceNamesTheLimit) {
  if (under_sanitizer()) GTEST_SKIP() << "a sanitizer needs the address space itself";
  EXPECT_TRUE(passes_in_child([] {
    const rlimit limit{memory_status("VmSize") + (64U << 20U), RLIM_INFINITY};
    ASSERT_EQ(::setrlimit(RLIMIT_AS, &limit), 0);
    mt::run([] { EXPECT_THAT(spawn_until_failure().message(), HasSubstr("ulimit -v")); },
            {.stack_size = 4096 * kib});
  }));
}

TEST(Stack, NoStackIsGivenOutWithoutItsGuard) {
  EXPECT_TRUE(passes_in_child([] {
    mt::run([] {
      auto earlier = start([] { return mt::sleep(1ms); });
      forbid_system_call(SYS_madvise, ENOMEM, guard_advice);
      forbid_system_call(SYS_mprotect, ENOMEM, PROT_NONE);
      EXPECT_THAT(spawn_until_failure().message(), HasSubstr("vm.max_map_count"));
      EXPECT_EQ(mt::scheduler_stats().spawned, 1);
      EXPECT_OK(earlier.join());
    });
  }));
}

VIRTUAL_TEST(Stack, MemoryFallsBackToTheCache) {
  const std::size_t before = memory_status("VmRSS");
  mt::exec_all_task(upto(10'000), [](int) { touch<64 * kib>(kib), mt::yield(); });
  EXPECT_GT(memory_status("VmRSS") - before, 64 * kib * 10'000);
  mt::sleep(2100ms);
  const std::size_t cache = mt::SchedulerOptions().stack_cache;
  EXPECT_EQ(mt::scheduler_stats().cached_stacks, cache);
  if (!under_sanitizer()) {
    EXPECT_LT(memory_status("VmRSS") - before, cache * 128 * kib);
  }
}

SCHEDULER_TEST(Stack, StacksInSteadyUseKeepTheirMemory, .stack_cache = 4, .virtual_time = true) {
  for (int round = 0; round < 50; ++round) {
    mt::exec_all_task(upto(100), [](int) {});
    mt::sleep(100ms);
    EXPECT_EQ(mt::scheduler_stats().cached_stacks, 100);
  }
}
