#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>
#include <micro_thread/sync/detail/wait_list.h>

namespace mt {

/// A flag that stays set until it is reset. It is safe across schedulers, and plain threads may call all but
/// `wait`. The last waiter may destroy it as soon as `wait` returns.
class Event {
 public:
  constexpr Event() noexcept = default;
  /// Those that still wait fail with `Errc::closed`.
  constexpr ~Event() {
    if (!std::is_constant_evaluated()) detail::orphan_waiters(waiters_, this);
  }

  /// Parks until the flag is set. A `set` wakes every waiter, even if a `reset` follows at once.
  [[nodiscard]] Result<void> wait(Deadline deadline = {}) noexcept;
  /// Sets the flag, and wakes every waiter.
  void set() noexcept;
  /// Clears the flag.
  void reset() noexcept;
  /// Whether the flag is set.
  [[nodiscard]] bool is_set() const noexcept;

 private:
  bool set_ = false;
  detail::WaitList waiters_;
};

}  // namespace mt
