#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/detail/block_cache.h>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <utility>

namespace mt::detail {

/// Splits the time of a micro-thread and its joined children, taken as one: running while any of them runs,
/// else ready while any could, else parked. It starts out running. Only its scheduler's thread touches it.
class RunClock : public boost::intrusive_ref_counter<RunClock, boost::thread_unsafe_counter>,
                 public BlockAllocated {
 public:
  using Pointer = boost::intrusive_ptr<RunClock>;

  struct Times {
    Duration running{};
    Duration ready{};
    Duration parked{};
  };

  /// `owner` tells whose time it keeps.
  explicit RunClock(const void* owner) noexcept : owner_(owner) {}
  [[nodiscard]] const void* owner() const noexcept { return owner_; }

  /// Comes just before the `on_runnable` of a wait that really ended at `time`, while a neighbour had the
  /// thread.
  void backdate(TimePoint time) noexcept {
    if (running_ || runnable_ != 0) return;
    const TimePoint before = std::exchange(since_, std::max(since_, std::min(time, now())));
    times_.parked += since_ - before;
    backdated_ = true;
  }
  void on_runnable() noexcept {
    if (!std::exchange(backdated_, false) && !running_ && runnable_ == 0) settle();
    ++runnable_;
  }
  void on_run() noexcept {
    settle();
    --runnable_;
    running_ = true;
  }
  void on_stop() noexcept {
    settle();
    running_ = false;
  }

  /// The times since the last call.
  [[nodiscard]] Times take() noexcept {
    settle();
    return std::exchange(times_, {});
  }
  [[nodiscard]] TimePoint last_reading() const noexcept { return since_; }

 private:
  void settle() noexcept {
    const TimePoint before = std::exchange(since_, now());
    (running_ ? times_.running : runnable_ != 0 ? times_.ready : times_.parked) += since_ - before;
  }

  const void* owner_;
  Times times_;
  TimePoint since_ = now();
  std::size_t runnable_ = 0;
  bool running_ = true;
  bool backdated_ = false;
};

}  // namespace mt::detail
