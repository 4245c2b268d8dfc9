#include <micro_thread/net/wait_fd.h>

#include <micro_thread/net/internal/wait_events.h>
#include <micro_thread/sched/internal/scheduler.h>

#include <forward_list>
#include <unordered_map>

namespace mt {
namespace detail {
namespace {

struct FdWaiter : Link<FdWaiter> {
  FdWaiter(MicroThread& waiting, std::uint32_t wanted_events) noexcept
      : thread(waiting), wanted(wanted_events) {}
  ~FdWaiter() { unlink(); }

  MicroThread& thread;
  std::uint32_t wanted;
  std::uint32_t found = 0;
};

/// The waiters on one descriptor number, under a one-shot registration.
class FdWatch final : public Watcher {
 public:
  FdWatch(Scheduler& scheduler, int fd) noexcept : scheduler_(scheduler), fd_(fd) {}

  /// Returns 0 or an `errno`.
  int add(FdWaiter& waiter) noexcept {
    Poller& poller = scheduler_.poller();
    const Watcher* current = poller.watcher(fd_);
    if (current != nullptr && current != this) return EBUSY;
    int error = current == this ? poller.change(fd_, interest() | waiter.wanted) : ENOENT;
    if (error != 0) on_evicted();  // Earlier waiters had another file, and must not take this one's data.
    if (error == ENOENT) error = poller.watch(fd_, waiter.wanted | EPOLLONESHOT, *this);
    if (error == 0) waiters_.push_back(waiter);
    return error;
  }

  void on_events(std::uint32_t events) noexcept override {
    for (FdWaiter& waiter : waiters_) {
      waiter.found = events & (waiter.wanted | EPOLLERR | EPOLLHUP);
      if (waiter.found == 0) continue;
      waiter.unlink();
      scheduler_.wake(waiter.thread);
    }
    if (!waiters_.empty() && scheduler_.poller().change(fd_, interest()) != 0) on_evicted();
  }

  void on_evicted() noexcept override {
    while (FdWaiter* waiter = waiters_.pop_front()) scheduler_.wake(waiter->thread);
  }

 private:
  std::uint32_t interest() noexcept {
    std::uint32_t events = EPOLLONESHOT;
    for (const FdWaiter& waiter : waiters_) events |= waiter.wanted;
    return events;
  }

  Scheduler& scheduler_;
  int fd_;
  List<FdWaiter, FdWaiter> waiters_;
};

struct FdWatches final : Attachment {
  explicit FdWatches(Scheduler& its_scheduler) : scheduler(its_scheduler) {}

  /// Returns 0 or an `errno`.
  int add(int fd, FdWaiter& waiter) {
    return by_number.try_emplace(fd, scheduler, fd).first->second.add(waiter);
  }

  Scheduler& scheduler;
  std::unordered_map<int, FdWatch> by_number;
};

}  // namespace

Result<std::uint32_t> wait_events(int fd, std::uint32_t events, Deadline deadline, const char* step) {
  if (auto begun = begin_timed_wait(deadline, step); !begun) return begun.error();
  Scheduler* scheduler = Scheduler::current();
  events &= EPOLLIN | EPOLLOUT | EPOLLPRI | EPOLLRDHUP;

  FdWaiter waiter(scheduler->running(), events);
  const int error = scheduler->attachment<FdWatches>().add(fd, waiter);
  if (error == EPERM)
    return events & (EPOLLIN | EPOLLOUT);  // epoll refuses regular files, which never block.
  if (error == EBUSY)
    return Error::from_errno(error, step).with_reason("a socket object owns the descriptor");
  if (error != 0) return Error::from_errno(error, step);

  const Wake wake = scheduler->park(deadline.time(), step);
  if (waiter.found != 0) return waiter.found;
  return wake == Wake::ready ? Error(Errc::closed, step) : wake_error(wake, step);
}

std::optional<Wake> wait_any(std::span<const pollfd> wanted, Deadline deadline, const char* step) noexcept
    try {
  // poll's flags are epoll's.
  constexpr std::uint32_t known =
      EPOLLIN | EPOLLOUT | EPOLLPRI | EPOLLRDHUP | EPOLLRDNORM | EPOLLRDBAND | EPOLLWRNORM | EPOLLWRBAND;
  Scheduler& scheduler = *Scheduler::current();
  std::optional<FdWaiter> first;
  std::forward_list<FdWaiter> others;
  for (const pollfd& entry : wanted) {
    if (entry.fd < 0) continue;
    const std::uint32_t events = static_cast<std::uint16_t>(entry.events) & known;
    FdWaiter& waiter = first ? others.emplace_front(scheduler.running(), events)
                             : first.emplace(scheduler.running(), events);
    const int error = scheduler.attachment<FdWatches>().add(entry.fd, waiter);
    if (error != 0 && error != EPERM) return std::nullopt;
  }
  return scheduler.park(deadline.time(), step);
} catch (const std::bad_alloc&) {
  return std::nullopt;
}

}  // namespace detail

Result<void> wait_readable(int fd, Deadline deadline) {
  return detail::wait_events(fd, EPOLLIN, deadline, "wait to read").map([](std::uint32_t) {});
}

Result<void> wait_writable(int fd, Deadline deadline) {
  return detail::wait_events(fd, EPOLLOUT, deadline, "wait to write").map([](std::uint32_t) {});
}

}  // namespace mt
