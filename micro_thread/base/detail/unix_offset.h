#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/function_ref.h>

#include <atomic>

namespace mt::detail {

/// What to add to a TimePoint's `time_since_epoch` to get its Unix time.
///
/// The two clocks cannot be read at once, and a thread may be preempted between them. An offset measured for
/// each conversion would therefore put times out of order. NTP slews both clocks alike, so one offset is kept
/// until the system clock is set or the machine is suspended.
class UnixOffset {
 public:
  /// The system clock, read between two readings of `now`.
  struct Reading {
    TimePoint before;
    Duration unix_time;
    TimePoint after;
  };

  /// The process's own, from the real clocks.
  [[nodiscard]] static Duration current() noexcept;

  [[nodiscard]] Duration update(FunctionRef<Reading()> read) noexcept;

 private:
  std::atomic<Duration> kept_{Duration::zero()};
};

}  // namespace mt::detail
