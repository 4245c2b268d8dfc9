#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>
#include <micro_thread/sync/detail/wait_list.h>

#include <cstddef>

namespace mt {

/// Counts permits. It is safe across schedulers and serves waiters in order. Plain threads may call all
/// but `acquire`.
class Semaphore {
 public:
  constexpr explicit Semaphore(std::size_t permits) noexcept : permits_(permits) {}
  /// Those that still wait fail with `Errc::closed`.
  constexpr ~Semaphore() {
    if (!std::is_constant_evaluated()) detail::orphan_waiters(waiters_, this);
  }

  /// Takes one permit, parking until there is one. A failure takes none.
  [[nodiscard]] Result<void> acquire(Deadline deadline = {}) noexcept;
  /// Takes one permit if there is one, without waiting.
  [[nodiscard]] bool try_acquire() noexcept;
  /// Returns permits, and wakes as many waiters.
  void release(std::size_t permits = 1) noexcept;

 private:
  std::size_t permits_;
  detail::WaitList waiters_;
};

}  // namespace mt
