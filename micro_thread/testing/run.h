#pragma once

// The test kit's core, for any test framework. Link `MicroThread::testing` (pkg-config `mt-testing`).

#include <micro_thread/base/function_ref.h>
#include <micro_thread/sched/run.h>

#include <string>
#include <vector>

namespace mt::test {

/// The options of a test.
struct Options {
  /// `MT_TEST` runs its body this often, with the seeds from 0 up, and stops at the first failure.
  unsigned runs = 20;
  /// Time stands still while anything can run, and jumps to the next timer when nothing can. Turn it off for
  /// a test that waits for other threads or processes.
  bool virtual_time = true;
  /// In real time, for one run.
  Duration time_limit = std::chrono::seconds(10);
  /// Of the body and of its children.
  std::size_t stack_size = std::size_t{256} * 1024;
};

/// The seeds to run: the one in the environment's `MT_TEST_SEED`, or else `runs` of them. Throws
/// `std::invalid_argument` if that is no number.
[[nodiscard]] std::vector<std::uint64_t> seeds(const Options& options);

/// Runs `body` as a micro-thread of a new scheduler on the calling thread. `seed` decides who runs next at
/// each switch, and 0 gives the usual order. Children still start in the order of their spawning. On
/// virtual time, the same seed gives the same run.
///
/// Returns what went wrong, with the tree of micro-threads, or nothing: an exception, a deadlock, the time
/// limit, or a micro-thread that outlived the body. If the scheduler is stuck 2 s past the limit, it prints
/// by what and aborts. A crash prints the seed.
[[nodiscard]] std::string run(std::uint64_t seed, FunctionRef<void()> body, const Options& options = {});

}  // namespace mt::test
