#pragma once

#include <micro_thread/base/result.h>
#include <micro_thread/base/unique_fd.h>
#include <sys/epoll.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <vector>

namespace mt::detail {

/// Hears about one descriptor. Its functions must not park.
class Watcher {
 public:
  virtual void on_events(std::uint32_t events) noexcept = 0;
  /// The registration is over: the poller closed, or the descriptor's number now means another file.
  virtual void on_evicted() noexcept = 0;

 protected:
  Watcher() = default;
  ~Watcher() = default;
};

/// An epoll instance, and who watches each descriptor. Events carry the descriptor and a generation, not a
/// pointer: the kernel may still report a file whose number was closed and reused, and that is then ignored.
class Poller {
 public:
  Poller() = default;
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;

  [[nodiscard]] Result<void> open();
  /// Evicts every watcher.
  void close() noexcept;
  /// After `fork`: lets go of the parent's instance without changing it.
  void disown() noexcept { epoll_.reset(); }

  /// Registers `fd`, in place of any earlier registration of that number. Returns 0 or an `errno`.
  [[nodiscard]] int watch(int fd, std::uint32_t events, Watcher& watcher) noexcept;
  /// The same, but the kernel hears of it only at the first `change`, so one that is never waited on costs
  /// no system call.
  [[nodiscard]] int watch_later(int fd, Watcher& watcher) noexcept;
  /// Changes or rearms a registration. Returns 0 or an `errno`: ENOENT if the number means another file.
  [[nodiscard]] int change(int fd, std::uint32_t events) noexcept;
  void forget(int fd) noexcept;
  [[nodiscard]] Watcher* watcher(int fd) const noexcept;

  /// Waits up to `timeout_ms` (-1 is for ever), and hands out the events. True if more may be pending.
  bool poll(int timeout_ms) noexcept;

  /// If set, the thread's signal mask while it sleeps.
  const sigset_t* sleep_mask = nullptr;

 private:
  struct Entry {
    Watcher* watcher = nullptr;
    std::uint32_t generation = 0;
    bool is_in_kernel = false;
  };

  int add(int fd, std::uint32_t events, std::uint32_t generation) const noexcept;
  int control(int operation, int fd, std::uint32_t events, std::uint32_t generation) const noexcept;

  UniqueFd epoll_;
  std::vector<Entry> entries_;
  std::array<epoll_event, 512> events_{};
};

}  // namespace mt::detail
