#pragma once

#include <micro_thread/sync/internal/waiter.h>

namespace mt::detail {

/// Opens once. Unlike an Event, plain threads may wait on it too.
class Latch {
 public:
  void open() noexcept {
    const ObjectLock lock = lock_object(this);
    open_ = true;
    grant_all(waiters_);
  }

  [[nodiscard]] bool is_open() const noexcept {
    const ObjectLock lock = lock_object(this);
    return open_;
  }

  Result<void> wait(Deadline deadline, const char* what) noexcept {
    ObjectLock lock = lock_object(this);
    return open_ ? Result<void>() : wait_in(waiters_, lock, deadline, what);
  }

 private:
  bool open_ = false;
  WaitList waiters_;
};

}  // namespace mt::detail
