#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/detail/list.h>
#include <micro_thread/base/result.h>

namespace mt::detail {

struct MicroThread;
struct Subject;

/// A condition variable for the micro-threads of one scheduler, so it takes no lock. It must outlive its
/// waiters' waits.
class LocalCondition {
 public:
  /// Parks until `notify_all`. `what` is a literal that names the wait, and is the step of its Error.
  [[nodiscard]] Result<void> wait(const char* what, Deadline deadline = {},
                                  const Subject* subject = nullptr) noexcept;
  /// Safe in the scheduler's loop.
  void notify_all() noexcept {
    if (!waiters_.empty()) wake_all();
  }
  [[nodiscard]] bool has_waiters() const noexcept { return !waiters_.empty(); }

 private:
  struct Waiter : Link<Waiter> {
    MicroThread* thread;
  };

  void wake_all() noexcept;

  List<Waiter, Waiter> waiters_;
};

/// Starts a call that may end without waiting. It yields now and then, and fails if the caller is cancelled
/// or past a deadline.
[[nodiscard]] Result<void> begin_local_call(const char* step, Deadline deadline = {}) noexcept;

}  // namespace mt::detail
