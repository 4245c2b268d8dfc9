#include <micro_thread/hook/internal/waiting.h>

#include <fcntl.h>
#include <micro_thread/net/internal/wait_events.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/internal/scheduler.h>
#include <sys/time.h>

namespace mt::detail::hook {
namespace {

constexpr Duration moment = std::chrono::milliseconds(1);
// Past this, the event may be one that stays on and does not help the call, such as a hang-up for `select`.
constexpr unsigned most_vain_wakes = 2;

int interruption_of(Wake wake, Deadline limit) noexcept {
  if (wake == Wake::cancelled) return ECANCELED;
  return wake == Wake::timed_out && current_deadline() < limit ? ETIMEDOUT : 0;
}

Deadline timeout_of(int fd, int option) noexcept {
  timeval timeout{};
  socklen_t size = sizeof timeout;
  if (::getsockopt(fd, SOL_SOCKET, option, &timeout, &size) != 0 || !timerisset(&timeout)) return {};
  return to_duration({timeout.tv_sec, timeout.tv_usec * 1000});
}

}  // namespace

int interruption() noexcept {
  const Result<void> going = check_interrupted();
  if (going) return 0;
  return going.error() == Errc::cancelled ? ECANCELED : ETIMEDOUT;
}

int give_up(int error) noexcept {
  Scheduler::current()->yield_if_greedy();
  return fail_with(error);
}

bool is_valid(const timespec& span) noexcept {
  return span.tv_sec >= 0 && span.tv_nsec >= 0 && span.tv_nsec < std::nano::den;
}

Duration to_duration(const timespec& span) noexcept {
  const Duration seconds = saturate(std::chrono::seconds(span.tv_sec));
  return seconds == Duration::max() ? seconds : seconds + Duration(span.tv_nsec);
}

timespec to_timespec(Duration span) noexcept {
  return {span.count() / std::nano::den, span.count() % std::nano::den};
}

short events_now(int fd, short events) noexcept {
  pollfd entry{fd, events, 0};
  libc().poll(&entry, 1, 0);
  return entry.revents;
}

bool is_blocking(int fd) noexcept { return (::fcntl(fd, F_GETFL) & O_NONBLOCK) == 0; }

int socket_option(int fd, int name) noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  return ::getsockopt(fd, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
}

int Waiting::park(std::span<const pollfd> wanted, Deadline limit) {
  if (vain_wakes_++ > most_vain_wakes) {
    if (const int stopped = pause(limit); stopped != 0 || limit.passed()) return stopped;
  }
  // epoll takes no descriptor that a socket object owns, for one.
  const std::optional<AnyWake> woken = wait_any(wanted, limit, call_);
  if (!woken) return pause(limit);
  return woken->first_is_lost ? EBADF : interruption_of(woken->wake, limit);
}

int Waiting::pause(Deadline limit) const {
  limit = std::min<Deadline>(limit, moment);
  return interruption_of(Scheduler::current()->park(limit.time(), call_), limit);
}

bool DescriptorWait::may_block() noexcept {
  if (!may_block_) may_block_ = is_blocking(fd);
  return *may_block_;
}

bool DescriptorWait::wait(bool has_event) {
  int error = EAGAIN;
  if (may_block()) {
    if (!limit_) limit_ = timeout_of(fd, events_ == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO);
    const pollfd wanted{fd, events_, 0};
    const OpenFile file(fd);
    if (!limit_->passed()) error = has_event ? waiting_.park({&wanted, 1}, *limit_) : waiting_.pause(*limit_);
    if (file.is_lost()) error = EBADF;
  }
  errno = error;
  return error == 0;
}

// If it is not ready, the wait reports the interruption, and lets others run beside a loop that ignores it.
bool DescriptorWait::is_cut_short() noexcept {
  const int stopped = interruption();
  if (stopped == 0 || !may_block() || (events_now(fd, events_) & events_) == 0) return false;
  give_up(stopped);
  return true;
}

}  // namespace mt::detail::hook
