#pragma once

#include <micro_thread/base/result.h>

#include <memory>

namespace mt::detail {

/// Waits on a socket that many schedulers take from, such as a server's listener. Each arrival wakes only one
/// of those that sleep (`EPOLLEXCLUSIVE`): the first in the kernel's line. One micro-thread uses it.
class SharedInput {
 public:
  /// `fd` must outlive it, and no other object may wait on it in this scheduler.
  explicit SharedInput(int fd);
  SharedInput(const SharedInput&) = delete;
  SharedInput& operator=(const SharedInput&) = delete;
  ~SharedInput();

  /// Call it once the socket is empty. It also returns after a while with no news, as the scheduler that was
  /// woken for an arrival may have stopped or died before it took that.
  [[nodiscard]] Result<void> wait();
  /// Leaves arrivals to the others until the next `wait`, which joins the back of the line.
  void step_aside() noexcept;

 private:
  class Watch;
  std::unique_ptr<Watch> watch_;
};

}  // namespace mt::detail
