#pragma once

#include <micro_thread/base/deadline.h>

#include <cstdint>

namespace mt::detail::frame {

/// Turns a listener's `TCP_DEFER_ACCEPT` on while connections come and go quickly, so that one wake-up can
/// accept each and read its request. It is off otherwise, as a stop cannot close a connection that the kernel
/// still holds back, and its client would learn of the stop only by a failed request.
class DeferredAccept {
 public:
  /// `ended` counts the worker's connections that have closed. With `is_allowed` false it does nothing.
  DeferredAccept(int listener, const std::uint64_t& ended, bool is_allowed) noexcept
      : listener_(listener), ended_(ended), ended_before_(ended), is_allowed_(is_allowed) {}
  DeferredAccept(const DeferredAccept&) = delete;
  DeferredAccept& operator=(const DeferredAccept&) = delete;
  ~DeferredAccept() { set(false); }

  void count_accept() noexcept { ++accepted_; }
  /// Call it before each wait.
  void update() noexcept;

 private:
  void set(bool is_on) noexcept;

  int listener_;
  const std::uint64_t& ended_;
  std::uint64_t ended_before_;
  std::uint64_t accepted_ = 0;
  TimePoint period_began_ = now();
  bool is_allowed_;
  bool is_on_ = false;
};

}  // namespace mt::detail::frame
