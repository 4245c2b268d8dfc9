#include <micro_thread/net/wait_fd.h>

#include <micro_thread/net/endpoint.h>
#include <micro_thread/net/internal/wait_events.h>
#include <micro_thread/sched/internal/scheduler.h>
#include <unistd.h>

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

constexpr Subject::Kind descriptor{
    WaitClass::backend, [](const void* number, WaitText& text) {
      const int fd = *static_cast<const int*>(number);
      sockaddr_storage peer{};
      socklen_t size = sizeof peer;
      text.subject = fmt::format("fd {}", fd);
      if (::getpeername(fd, reinterpret_cast<sockaddr*>(&peer), &size) == 0 && size > sizeof peer.ss_family)
        text.subject += fmt::format(" ({})", Endpoint(reinterpret_cast<sockaddr*>(&peer), size));
    }};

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
      scheduler_.wake_for_event(waiter.thread);
    }
    if (!waiters_.empty() && scheduler_.poller().change(fd_, interest()) != 0) on_evicted();
  }

  void on_evicted() noexcept override {
    ++evictions;
    while (FdWaiter* waiter = waiters_.pop_front()) scheduler_.wake(waiter->thread);
  }

  std::uint64_t evictions = 0;
  std::size_t callers = 0;  ///< Of `wait_any`; also those that are woken, and have yet to run.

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

struct FdWatches;
MT_THREAD_LOCAL FdWatches* live_watches = nullptr;

struct FdWatches final : Attachment {
  explicit FdWatches(Scheduler& its_scheduler) : scheduler(its_scheduler) { live_watches = this; }
  ~FdWatches() override { live_watches = nullptr; }

  FdWatch& of(int fd) { return by_number.try_emplace(fd, scheduler, fd).first->second; }

  void evict(FdWatch& watch) const noexcept {
    // A child of vfork sees this memory, but closes only its own copy of the descriptor.
    if (watch.callers != 0 && ::getpid() == process) watch.on_evicted();
  }

  Scheduler& scheduler;
  const pid_t process = ::getpid();
  std::unordered_map<int, FdWatch> by_number;
};

/// One descriptor of a `wait_any`.
class FdClaim {
 public:
  FdClaim(FdWatch& watch, MicroThread& thread, std::uint32_t events) noexcept
      : watch_(watch), waiter_(thread, events), error_(watch.add(waiter_)), evictions_(watch.evictions) {
    ++watch_.callers;
  }
  ~FdClaim() { --watch_.callers; }

  [[nodiscard]] bool is_refused() const noexcept { return error_ != 0 && error_ != EPERM; }
  [[nodiscard]] bool is_lost() const noexcept { return watch_.evictions != evictions_; }

 private:
  FdWatch& watch_;
  FdWaiter waiter_;
  int error_;
  std::uint64_t evictions_;
};

}  // namespace

Result<std::uint32_t> wait_events(int fd, std::uint32_t events, Deadline deadline, const char* step) {
  if (auto begun = begin_timed_wait(deadline, step); !begun) return begun.error();
  Scheduler* scheduler = Scheduler::current();
  events &= EPOLLIN | EPOLLOUT | EPOLLPRI | EPOLLRDHUP;

  FdWaiter waiter(scheduler->running(), events);
  const int error = scheduler->attachment<FdWatches>().of(fd).add(waiter);
  if (error == EPERM)
    return events & (EPOLLIN | EPOLLOUT);  // epoll refuses regular files, which never block.
  if (error == EBUSY)
    return Error::from_errno(error, step).with_reason("a socket object owns the descriptor");
  if (error != 0) return Error::from_errno(error, step);

  const Wake wake = scheduler->park(deadline.time(), step, {&descriptor, &fd});
  if (waiter.found != 0) return waiter.found;
  return wake == Wake::ready ? Error(Errc::closed, step) : wake_error(wake, step);
}

std::optional<AnyWake> wait_any(std::span<const pollfd> wanted, Deadline deadline, const char* step) noexcept
    try {
  // poll's flags are epoll's.
  constexpr std::uint32_t known =
      EPOLLIN | EPOLLOUT | EPOLLPRI | EPOLLRDHUP | EPOLLRDNORM | EPOLLRDBAND | EPOLLWRNORM | EPOLLWRBAND;
  Scheduler& scheduler = *Scheduler::current();
  std::optional<FdClaim> first;
  std::forward_list<FdClaim> others;
  const int* watched = nullptr;  // Reports name the last.
  for (const pollfd& entry : wanted) {
    if (entry.fd < 0) continue;
    const std::uint32_t events = static_cast<std::uint16_t>(entry.events) & known;
    FdWatch& watch = scheduler.attachment<FdWatches>().of(entry.fd);
    const FdClaim& claim = first ? others.emplace_front(watch, scheduler.running(), events)
                                 : first.emplace(watch, scheduler.running(), events);
    if (claim.is_refused()) return std::nullopt;
    watched = &entry.fd;
  }
  const Wake wake =
      scheduler.park(deadline.time(), step, watched != nullptr ? Subject{&descriptor, watched} : Subject());
  return AnyWake{wake, first && first->is_lost()};
} catch (const std::bad_alloc&) {
  return std::nullopt;
}

void evict_waiters(unsigned first, unsigned last) noexcept {
  const Scheduler* scheduler = Scheduler::current();
  if (live_watches == nullptr || scheduler == nullptr || scheduler->in_loop()) return;
  auto& watches = live_watches->by_number;
  if (first == last) {
    if (const auto found = watches.find(static_cast<int>(first)); found != watches.end())
      live_watches->evict(found->second);
    return;
  }
  for (auto& [fd, watch] : watches) {
    if (std::cmp_greater_equal(fd, first) && std::cmp_less_equal(fd, last)) live_watches->evict(watch);
  }
}

}  // namespace detail

Result<void> wait_readable(int fd, Deadline deadline) {
  return detail::wait_events(fd, EPOLLIN, deadline, "wait to read").map([](std::uint32_t) {});
}

Result<void> wait_writable(int fd, Deadline deadline) {
  return detail::wait_events(fd, EPOLLOUT, deadline, "wait to write").map([](std::uint32_t) {});
}

}  // namespace mt
