#pragma once

#include <micro_thread/base/function_ref.h>
#include <micro_thread/sched/task.h>

namespace mt {
namespace detail {
struct TimerStarter;
}

/// Keeps a timer going. Destroying it stops the timer, cancels a running callback and waits for that to
/// end; a callback may also destroy its own Timer. Use it on its scheduler only.
class [[nodiscard]] Timer {
 public:
  /// A timer that is not running.
  Timer() noexcept = default;

  /// Stops the timer and cancels a running callback, without waiting.
  void cancel() noexcept { task_.cancel(); }

  /// False once no callback is running or to come.
  [[nodiscard]] bool active() const noexcept { return !task_.done(); }

 private:
  friend struct detail::TimerStarter;
  explicit Timer(Task<> task) noexcept : task_(std::move(task)) {}

  Task<> task_;
};

namespace detail {

/// The first tick after `last` that has not passed.
[[nodiscard]] TimePoint next_tick(TimePoint last, Duration period) noexcept;

/// Calls `callback` at `first`, then each `period` unless that is zero, until the caller is cancelled.
void run_timer(Deadline first, Duration period, FunctionRef<void()> callback);

struct TimerStarter {
  template <class F>
  static Result<Timer> start(Deadline first, Duration period, F&& callback, const SpawnOptions& options) {
    auto body = [=, callback = std::forward<F>(callback)]() mutable { run_timer(first, period, callback); };
    auto task = TaskStarter::start(Scope::Kind::independent, std::move(body), options);
    if (!task) return task.error();
    return Timer(std::move(*task));
  }
};

}  // namespace detail

/// Calls `callback` once, at `time` (a duration from now, or a time point). It runs in a micro-thread of
/// its own, which inherits nothing and may block. An exception that leaves it ends the process.
template <class F>
[[nodiscard]] Result<Timer> after(Deadline time, F&& callback, const SpawnOptions& options = {}) {
  return detail::TimerStarter::start(time, Duration::zero(), std::forward<F>(callback), options);
}

/// Like `after`, at every multiple of `period` from now, so it does not drift. Calls never overlap: ticks
/// that pass during a call are skipped. The period must be positive.
template <class Rep, class Period, class F>
[[nodiscard]] Result<Timer> every(std::chrono::duration<Rep, Period> period, F&& callback,
                                  const SpawnOptions& options = {}) {
  const Duration span = detail::saturate(period);
  if (span == Duration::zero()) {
    return Error::from_errno(EINVAL, "start a timer").with_reason("the period must be positive");
  }
  return detail::TimerStarter::start(span, span, std::forward<F>(callback), options);
}

}  // namespace mt
