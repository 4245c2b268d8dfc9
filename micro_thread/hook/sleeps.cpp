#include <micro_thread/hook/internal/waiting.h>
#include <micro_thread/sched/current.h>
#include <threads.h>

namespace mt::detail::hook {
namespace {

/// 0, or an `interruption` and what is left of `span`.
int sleep_for(Duration span, timespec* left) noexcept {
  const Deadline end = span;
  const Result<void> slept = sleep_until(end);
  if (slept) return 0;
  if (left != nullptr) *left = to_timespec(end.remaining());
  return slept.error() == Errc::cancelled ? ECANCELED : ETIMEDOUT;
}

int through_errno(int error) noexcept { return error == 0 ? 0 : fail_with(error); }

bool tells_time(clockid_t clock) noexcept {
  return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME || clock == CLOCK_TAI;
}

}  // namespace

extern "C" {

unsigned sleep(unsigned seconds) {
  if (!is_on()) return libc().sleep(seconds);
  timespec left{};
  if (through_errno(sleep_for(std::chrono::seconds(seconds), &left)) == 0) return 0;
  return static_cast<unsigned>(left.tv_sec);
}

int usleep(useconds_t microseconds) {
  if (!is_on()) return libc().usleep(microseconds);
  return through_errno(sleep_for(std::chrono::microseconds(microseconds), nullptr));
}

int nanosleep(const timespec* span, timespec* left) {
  if (!is_on() || span == nullptr || !is_valid(*span)) return libc().nanosleep(span, left);
  return through_errno(sleep_for(to_duration(*span), left));
}

int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  if (!is_on() || time == nullptr || !is_valid(*time) || !tells_time(clock))
    return libc().clock_nanosleep(clock, flags, time, left);
  if ((flags & TIMER_ABSTIME) == 0) return sleep_for(to_duration(*time), left);
  timespec present{};
  ::clock_gettime(clock, &present);
  const Duration span = to_duration(*time) - to_duration(present);
  return span > Duration::zero() ? sleep_for(span, nullptr) : 0;
}

int thrd_sleep(const timespec* span, timespec* left) {
  const int error = clock_nanosleep(CLOCK_REALTIME, 0, span, left);
  if (error == 0) return 0;
  return error == EINTR ? -1 : -2;
}

}  // extern "C"

}  // namespace mt::detail::hook
