#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <type_traits>

namespace mt {

/// The options of a scheduler.
struct SchedulerOptions {
  /// Usable bytes of a micro-thread's stack, from 16 KiB to 1 GiB. Only touched pages cost memory.
  std::size_t stack_size = std::size_t{128} * 1024;
  /// A spawn past this many live micro-threads fails with `Errc::too_many_micro_threads`.
  std::size_t max_micro_threads = std::size_t{1} << 20U;
  /// Idle stacks, of each size, that keep their memory. Others lose it after one to two seconds unused.
  std::size_t stack_cache = 256;
  /// Bytes of freed buffers and task records kept for reuse.
  std::size_t buffer_cache = std::size_t{8} << 20U;
  /// How long `run` waits for cancelled micro-threads before it names and abandons them.
  Duration stop_timeout = std::chrono::seconds(5);
  /// While other threads keep waking it in quick succession, an idle scheduler spins for up to this long
  /// before it sleeps. Otherwise it sleeps at once.
  Duration idle_spin = std::chrono::microseconds(50);
  /// Submits a round's sends and receives in one io_uring call, where the system allows that.
  /// `MT_IO_URING=0` in the environment also turns it off.
  bool io_uring = true;
  /// For tests: time stands still while anything can run, and jumps to the next timer when nothing can.
  bool virtual_time = false;
};

/// The counters of a scheduler.
struct SchedulerStats {
  std::size_t micro_threads = 0;  ///< Alive now, the first one not counted.
  std::size_t cached_stacks = 0;  ///< Idle stacks that still hold memory.
  std::uint64_t spawned = 0;      ///< Micro-threads that were started.
  std::uint64_t polls = 0;        ///< Calls of `epoll_wait`.
};

/// The counters of the calling thread's scheduler; all zero if it has none.
[[nodiscard]] SchedulerStats scheduler_stats() noexcept;

/// What reports call the calling thread's scheduler, in up to 31 bytes. It starts as the thread's name.
void name_scheduler(std::string_view name) noexcept;

namespace detail {

class Scheduler;

/// Hosts a scheduler on this thread for as long as it lives.
class RunScope {
 public:
  explicit RunScope(const SchedulerOptions& options);
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;
  ~RunScope();

 private:
  Scheduler* scheduler_;
};

}  // namespace detail

/// Hosts a scheduler on the calling thread and calls `body` as its first micro-thread, on the thread's own
/// stack. When `body` ends, the remaining micro-threads are cancelled and awaited.
///
/// Returns what `body` returns, or 0 for `void`, and lets its exception through. Throws BadResult if the
/// scheduler cannot start: a bad option, no descriptors, or a scheduler already on this thread.
template <class F>
auto run(F&& body, const SchedulerOptions& options = {}) {
  const detail::RunScope scope(options);
  if constexpr (std::is_void_v<std::invoke_result_t<F>>) {
    std::invoke(std::forward<F>(body));
    return 0;
  } else {
    return std::invoke(std::forward<F>(body));
  }
}

}  // namespace mt
