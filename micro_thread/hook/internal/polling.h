#pragma once

// Waits for what no descriptor announces, such as a file lock or the end of a thread.

#include <micro_thread/hook/internal/waiting.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/internal/scheduler.h>

#pragma GCC visibility push(hidden)

namespace mt::detail::hook {

/// When to look again. The longer a wait has lasted, the less a delay matters.
[[nodiscard]] inline Deadline next_look(TimePoint began, Deadline limit) noexcept {
  using std::chrono::milliseconds;
  const TimePoint time = now();
  return std::min<Deadline>(
      limit, time + std::clamp<Duration>((time - began) / 8, milliseconds(1), milliseconds(20)));
}

/// Parks until `is_over`. Gives 0, an `interruption`, or ETIMEDOUT at `limit`.
template <class IsOver>
[[nodiscard]] int poll_until(const char* call, Deadline limit, IsOver is_over) {
  for (const TimePoint began = now(); !is_over();) {
    if (limit.passed()) return ETIMEDOUT;
    Scheduler::current()->park(next_look(began, limit).time(), call);
    if (const int stopped = interruption()) return stopped;
  }
  return 0;
}

/// None for a time or a clock that libc would refuse.
[[nodiscard]] inline std::optional<Deadline> deadline_at(clockid_t clock, const timespec* time) noexcept {
  if (time == nullptr || !is_valid(*time) || (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC))
    return std::nullopt;
  timespec present{};
  ::clock_gettime(clock, &present);
  return Deadline(to_duration(*time) - to_duration(present));
}

/// On CLOCK_MONOTONIC, whatever the scheduler's own time is.
[[nodiscard]] inline timespec real_time_in(Duration span) noexcept {
  return to_timespec(std::chrono::steady_clock::now().time_since_epoch() + span);
}

}  // namespace mt::detail::hook

#pragma GCC visibility pop
