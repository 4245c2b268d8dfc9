#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>
#include <micro_thread/sync/detail/wait_list.h>

#include <atomic>
#include <cstdint>

namespace mt {

/// A lock that parks only the micro-thread, and may be held across waits. It is safe across schedulers,
/// serves waiters in order, and is not recursive. It works with `std::lock_guard` and `std::unique_lock`.
class Mutex {
 public:
  constexpr Mutex() noexcept = default;
  /// A micro-thread that still waits for the lock aborts.
  constexpr ~Mutex() {
    if (!std::is_constant_evaluated()) orphan_waiters();
  }

  /// Parks until it has the lock. It cannot report a cancel or a deadline, so it ignores both. It aborts
  /// outside a scheduler.
  void lock() noexcept;
  /// Gives up if the caller is cancelled or a deadline passes.
  [[nodiscard]] Result<void> lock(Deadline deadline) noexcept;
  /// Takes the lock if it is free. It never parks, so plain threads may call it too.
  [[nodiscard]] bool try_lock() noexcept;
  /// Passes the lock to the next waiter, or frees it.
  void unlock() noexcept;

 private:
  enum class State : std::uint8_t { free, held, contended };

  [[nodiscard]] bool take_or_mark_contended() noexcept;
  void became_owner() noexcept;
  void end_wait(const detail::Waiter& waiter) noexcept;
  void orphan_waiters() noexcept;

  // To catch a micro-thread that locks twice, and for reports. Those give its address as the Mutex's.
  std::atomic<const void*> owner_{nullptr};
  std::atomic<State> state_{State::free};
  detail::WaitList waiters_;
  std::atomic<detail::Waiter*> next_owner_{nullptr};  // It has been given the lock, and has not run since.
};

}  // namespace mt
