#pragma once

// What every client's `timeout` option means. Zero, its default, leaves a call to its caller's deadline.

#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail {

/// The bound on a wait that has no other.
[[nodiscard]] constexpr Duration effective_timeout(Duration timeout) noexcept {
  return timeout != Duration::zero() ? timeout : std::chrono::seconds(30);
}

/// Whether that applies to a call of the running micro-thread's that was `given` this deadline.
[[nodiscard]] inline bool needs_timeout(Deadline given, Duration timeout) noexcept {
  return given.is_never() &&
         (timeout != Duration::zero() || Scheduler::current()->running().deadline == TimePoint::max());
}

[[nodiscard]] inline Deadline with_timeout(Deadline given, Duration timeout) noexcept {
  return needs_timeout(given, timeout) ? saturating_add(now(), effective_timeout(timeout)) : given;
}

}  // namespace mt::detail
