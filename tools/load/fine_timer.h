#pragma once

#include <micro_thread/net/wait_fd.h>
#include <micro_thread/sched/current.h>
#include <sys/timerfd.h>
#include <unistd.h>

namespace load {

/// An idle scheduler sleeps in whole milliseconds, and an open loop would count that as the server's latency.
/// A timerfd wakes it on time. If none can be had, the scheduler's own timer stands in.
class FineTimer {
 public:
  FineTimer() noexcept = default;
  FineTimer(const FineTimer&) = delete;
  FineTimer& operator=(const FineTimer&) = delete;
  ~FineTimer() {
    if (fd_ >= 0) ::close(fd_);
  }

  void sleep_until(mt::TimePoint time) const {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time.time_since_epoch());
    const itimerspec once{{}, {seconds.count(), (time.time_since_epoch() - seconds).count()}};
    // Setting it also clears its last expiry, so it is never read.
    if (::timerfd_settime(fd_, TFD_TIMER_ABSTIME, &once, nullptr) != 0 || !mt::wait_readable(fd_))
      mt::sleep_until(time);
  }

 private:
  int fd_ = ::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
};

}  // namespace load
