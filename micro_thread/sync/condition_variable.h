#pragma once

#include <micro_thread/sync/mutex.h>

#include <mutex>

namespace mt {

/// Safe across schedulers; plain threads may notify. It has no spurious wake-ups, and loses no
/// notification to a waiter that is timing out.
class ConditionVariable {
 public:
  constexpr ConditionVariable() noexcept = default;

  /// Releases `lock`, parks until notified or interrupted, and in either case takes `lock` again.
  [[nodiscard]] Result<void> wait(std::unique_lock<Mutex>& lock, Deadline deadline = {}) noexcept;

  /// Waits until `ready()` holds. It fails only if that is still false.
  template <std::predicate Predicate>
  [[nodiscard]] Result<void> wait(std::unique_lock<Mutex>& lock, Predicate ready, Deadline deadline = {}) {
    while (!ready()) {
      if (auto woken = wait(lock, deadline); !woken && !ready()) return woken;
    }
    return {};
  }

  void notify_one() noexcept;
  void notify_all() noexcept;

 private:
  detail::WaitList waiters_;
};

}  // namespace mt
