#include <micro_thread/sched/internal/poller.h>

#include <micro_thread/base/detail/check.h>

#include <span>

namespace mt::detail {

Result<void> Poller::open() {
  epoll_.reset(::epoll_create1(EPOLL_CLOEXEC));
  if (!epoll_) return Error::from_errno(errno, "epoll_create");
  return {};
}

void Poller::close() noexcept {
  for (Entry& entry : entries_) {
    if (entry.watcher != nullptr) std::exchange(entry.watcher, nullptr)->on_evicted();
  }
  epoll_.reset();
}

int Poller::control(int operation, int fd, std::uint32_t events, std::uint32_t generation) const noexcept {
  epoll_event event{};
  event.events = events;
  event.data.u64 = std::uint64_t{generation} << 32U | static_cast<std::uint32_t>(fd);
  return ::epoll_ctl(epoll_.get(), operation, fd, &event) == 0 ? 0 : errno;
}

int Poller::add(int fd, std::uint32_t events, std::uint32_t generation) const noexcept {
  const int error = control(EPOLL_CTL_ADD, fd, events, generation);
  return error == EEXIST ? control(EPOLL_CTL_MOD, fd, events, generation) : error;
}

int Poller::watch(int fd, std::uint32_t events, Watcher& watcher) noexcept {
  const auto index = static_cast<std::size_t>(fd);
  const std::uint32_t generation = index < entries_.size() ? entries_[index].generation + 1 : 1;
  if (const int error = add(fd, events, generation); error != 0) return error;
  if (const int error = watch_later(fd, watcher); error != 0) {
    control(EPOLL_CTL_DEL, fd, 0, 0);
    return error;
  }
  entries_[index].is_in_kernel = true;
  return 0;
}

int Poller::watch_later(int fd, Watcher& watcher) noexcept {
  const auto index = static_cast<std::size_t>(fd);
  try {
    if (index >= entries_.size()) entries_.resize(index + 1);
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
  const Entry old = std::exchange(entries_[index], {&watcher, entries_[index].generation + 1});
  if (old.watcher != nullptr) old.watcher->on_evicted();
  return 0;
}

int Poller::change(int fd, std::uint32_t events) noexcept {
  Entry& entry = entries_[static_cast<std::size_t>(fd)];
  const std::uint32_t generation = entry.generation + 1;
  const int error =
      entry.is_in_kernel ? control(EPOLL_CTL_MOD, fd, events, generation) : add(fd, events, generation);
  if (error == 0) entry = {entry.watcher, generation, true};
  return error;
}

void Poller::forget(int fd) noexcept {
  Entry& entry = entries_[static_cast<std::size_t>(fd)];
  // Closing alone would leave the registration behind if a forked child still has the file.
  if (entry.is_in_kernel) control(EPOLL_CTL_DEL, fd, 0, 0);
  entry = {nullptr, entry.generation};
}

Watcher* Poller::watcher(int fd) const noexcept {
  const auto index = static_cast<std::size_t>(fd);
  return index < entries_.size() ? entries_[index].watcher : nullptr;
}

bool Poller::poll(int timeout_ms) noexcept {
  const int count = ::epoll_pwait(epoll_.get(), events_.data(), static_cast<int>(events_.size()), timeout_ms,
                                  timeout_ms != 0 ? sleep_mask : nullptr);
  if (count < 0) {
    check(errno == EINTR, "epoll_wait failed: the program closed the scheduler's own descriptor");
    return false;
  }
  const std::span events(events_.data(), static_cast<std::size_t>(count));
  for (const epoll_event& event : events)  // Together, so that the misses overlap.
    __builtin_prefetch(entries_[static_cast<std::uint32_t>(event.data.u64)].watcher);
  for (const epoll_event& event : events) {
    const std::uint64_t data = event.data.u64;
    const Entry& entry = entries_[static_cast<std::uint32_t>(data)];
    if (entry.watcher != nullptr && entry.generation == data >> 32U) entry.watcher->on_events(event.events);
  }
  return events.size() == events_.size();
}

}  // namespace mt::detail
