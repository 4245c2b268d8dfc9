#pragma once

#include <micro_thread/sync/mutex.h>

#include <mutex>

namespace mt {

/// Like `std::condition_variable`, but it parks only the micro-thread. It is safe across schedulers, and
/// plain threads may notify. It has no spurious wake-ups, and a waiter that is timing out never swallows a
/// notification.
class ConditionVariable {
 public:
  constexpr ConditionVariable() noexcept = default;
  /// A waiter that has not been notified aborts: it would go on to take a Mutex that is probably gone too.
  constexpr ~ConditionVariable() {
    if (!std::is_constant_evaluated()) detail::orphan_waiters(waiters_, this);
  }

  /// Releases `lock`, parks until notified or interrupted, and in either case takes `lock` again.
  [[nodiscard]] Result<void> wait(std::unique_lock<Mutex>& lock, Deadline deadline = {}) noexcept;

  /// Waits until `ready()` holds. It fails only if that is still false.
  template <std::predicate Predicate>
  [[nodiscard]] Result<void> wait(std::unique_lock<Mutex>& lock, Predicate ready, Deadline deadline = {}) {
    for (Result<void> woken; !ready(); woken = wait_and_check(lock, deadline)) {
      if (!woken) return woken;
    }
    return {};
  }

  /// Wakes the waiter that has waited longest.
  void notify_one() noexcept;
  /// Wakes every waiter.
  void notify_all() noexcept;

 private:
  /// Also fails after a notification, so that a stream of them cannot outlast a deadline or a cancel.
  Result<void> wait_and_check(std::unique_lock<Mutex>& lock, Deadline deadline) noexcept;

  detail::WaitList waiters_;
};

}  // namespace mt
