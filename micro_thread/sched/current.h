#pragma once

// What the running micro-thread can do to itself.

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

#include <string_view>

namespace mt {
namespace detail {
struct MicroThread;
}

/// Whether the caller is a micro-thread.
[[nodiscard]] bool in_micro_thread() noexcept;

/// Lets every other runnable micro-thread run first. Does nothing outside a scheduler.
void yield() noexcept;

/// Parks until `time`. Fails early if the micro-thread is cancelled or its deadline comes first.
Result<void> sleep_until(Deadline time) noexcept;

/// Parks for `span`. Fails early if the micro-thread is cancelled or its deadline comes first.
template <class Rep, class Period>
Result<void> sleep(std::chrono::duration<Rep, Period> span) noexcept {
  return sleep_until(span);
}

/// Fails if the micro-thread is cancelled or past its deadline. For loops that compute and never wait.
[[nodiscard]] Result<void> check_interrupted() noexcept;

/// The deadline that bounds every wait of the calling micro-thread: its request's, or that of the nearest
/// DeadlineScope if that is earlier.
[[nodiscard]] Deadline current_deadline() noexcept;

/// The name that the calling micro-thread was spawned with, valid while it lives.
[[nodiscard]] std::string_view current_name() noexcept;

/// Binds every wait of this micro-thread, and of the joined children that it spawns, while the scope lives.
/// It can only bring the deadline forward. `Task::join` and a plain `Mutex::lock` cannot report a deadline,
/// so they ignore it. Keep it on the stack.
class [[nodiscard]] DeadlineScope {
 public:
  explicit DeadlineScope(Deadline deadline) noexcept;
  DeadlineScope(const DeadlineScope&) = delete;
  DeadlineScope& operator=(const DeadlineScope&) = delete;
  ~DeadlineScope();

 private:
  detail::MicroThread* thread_;
  TimePoint outer_;
};

/// For clean-up code: while it lives, cancellation is held back and `deadline` replaces the inherited one.
/// Children spawned meanwhile are covered too, even in a TaskGroup that was already cancelled, but a later
/// cancel of their own Task or group reaches them. Keep it on the stack.
class [[nodiscard]] Shield {
 public:
  explicit Shield(Deadline deadline = {}) noexcept;
  Shield(const Shield&) = delete;
  Shield& operator=(const Shield&) = delete;
  ~Shield();

 private:
  detail::MicroThread* thread_;
  TimePoint outer_;
};

}  // namespace mt
