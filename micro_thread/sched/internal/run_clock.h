#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/detail/block_cache.h>
#include <micro_thread/sched/internal/branch_log.h>
#include <micro_thread/sched/internal/subject.h>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <memory>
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
    Duration in_pool{};     ///< Of `parked`: any of them waited for a pooled connection.
    Duration in_backend{};  ///< Of the rest: any of them waited for a peer.
  };

  /// It counts among its scheduler's `observers` while it lives. `owner` tells whose time it keeps.
  RunClock(unsigned& observers, const void* owner) noexcept : observers_(++observers), owner_(owner) {}
  RunClock(const RunClock&) = delete;
  RunClock& operator=(const RunClock&) = delete;
  ~RunClock() { --observers_; }

  [[nodiscard]] const void* owner() const noexcept { return owner_; }

  /// Comes just before the `on_runnable` of a wait that really ended at `time`, while a neighbour had the
  /// thread.
  void backdate(TimePoint time) noexcept {
    if (running_ || runnable_ != 0) return;
    settle(std::max(since_, std::min(time, now())));
    backdated_ = true;
  }
  /// `wait` is what has ended, and `other` if it was not parked.
  void on_runnable(WaitClass wait) noexcept {
    if (!std::exchange(backdated_, false) && !running_ && runnable_ == 0) settle(now());
    ++runnable_;
    count(wait, -1);
  }
  void on_run() noexcept {
    settle(now());
    --runnable_;
    running_ = true;
  }
  void on_stop(WaitClass wait) noexcept {
    settle(now());
    running_ = false;
    count(wait, 1);
  }

  /// The times since its start, or the last `take`.
  [[nodiscard]] const Times& read() noexcept {
    settle(now());
    return times_;
  }
  /// The same, and it starts them anew.
  [[nodiscard]] Times take() noexcept {
    settle(now());
    return std::exchange(times_, {});
  }
  [[nodiscard]] TimePoint last_reading() const noexcept { return since_; }

  Pointer outer;  ///< It was the micro-thread's clock before this one, and runs on.
  std::unique_ptr<BranchLog> branches;

 private:
  void count(WaitClass wait, int change) noexcept {
    if (wait != WaitClass::other) (wait == WaitClass::pool ? pool_waits_ : backend_waits_) += change;
  }

  void settle(TimePoint time) noexcept {
    const Duration span = time - std::exchange(since_, time);
    (running_ ? times_.running : runnable_ != 0 ? times_.ready : times_.parked) += span;
    if (running_ || runnable_ != 0 || pool_waits_ + backend_waits_ == 0) return;
    (pool_waits_ != 0 ? times_.in_pool : times_.in_backend) += span;
  }

  unsigned& observers_;
  const void* owner_;
  Times times_;
  TimePoint since_ = now();
  int runnable_ = 0;
  int pool_waits_ = 0;
  int backend_waits_ = 0;
  bool running_ = true;
  bool backdated_ = false;
};

}  // namespace mt::detail
