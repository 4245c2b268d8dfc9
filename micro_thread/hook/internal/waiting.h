#pragma once

// How a hooked call waits between its attempts. Nothing is remembered of a socket or a pipe: its mode and its
// timeouts are asked of the kernel when a call would block, so it does not matter who made or changed it.

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/error.h>
#include <micro_thread/hook/internal/files.h>
#include <micro_thread/hook/internal/gate.h>

#include <cerrno>
#include <optional>
#include <span>

#pragma GCC visibility push(hidden)

namespace mt::detail::hook {

/// A call that succeeds leaves `errno` as it was, whatever its attempts did.
template <class Call>
auto keeping_errno(Call call) {
  const int before = errno;
  const auto result = call();
  if (result >= 0) errno = before;
  return result;
}

inline int fail_with(int error) noexcept {
  errno = error;
  return -1;
}

/// ECANCELED or ETIMEDOUT if the micro-thread is cancelled or past its deadline, and else 0.
[[nodiscard]] int interruption() noexcept;
/// `fail_with` for a call that is cut short without a wait. A loop that ignores it still lets others run.
int give_up(int error) noexcept;

[[nodiscard]] bool is_valid(const timespec& span) noexcept;
[[nodiscard]] Duration to_duration(const timespec& span) noexcept;
[[nodiscard]] timespec to_timespec(Duration span) noexcept;

/// What `poll` says of one descriptor now.
[[nodiscard]] short events_now(int fd, short events) noexcept;
[[nodiscard]] bool is_blocking(int fd) noexcept;
/// -1 if the descriptor has no such option.
[[nodiscard]] int socket_option(int fd, int name) noexcept;

/// The waits of one call.
class Waiting {
 public:
  explicit Waiting(const char* call) noexcept : call_(call) {}

  /// Parks until one of `wanted` may be ready, or until `limit`, and returns 0; or returns an `interruption`,
  /// or EBADF if the first of them was evicted.
  [[nodiscard]] int park(std::span<const pollfd> wanted, Deadline limit);
  /// For what no event announces.
  [[nodiscard]] int pause(Deadline limit) const;
  void on_progress() noexcept { vain_wakes_ = 0; }

 private:
  const char* call_;
  unsigned vain_wakes_ = 0;
};

/// The waits of a call on one descriptor, in that descriptor's mode and under its timeout.
class DescriptorWait {
 public:
  /// `events` is POLLIN or POLLOUT.
  DescriptorWait(int its_fd, short events, const char* call) noexcept
      : fd(its_fd), events_(events), waiting_(call) {}

  /// Whether the descriptor is in blocking mode.
  [[nodiscard]] bool may_block() noexcept;
  /// True if another attempt is due. Else `errno` is EAGAIN, as libc would have it, or as from
  /// `Waiting::park`; it is EBADF if the descriptor was closed meanwhile.
  [[nodiscard]] bool until_ready() { return wait(true); }
  /// The same after a moment, for what no event announces.
  [[nodiscard]] bool for_a_moment() { return wait(false); }
  void on_progress() noexcept { waiting_.on_progress(); }

  /// Whether the call must fail with an `interruption` although it need not wait, so that endless input
  /// cannot outlast a deadline. If so, it sets `errno`.
  [[nodiscard]] bool is_cut_short() noexcept;

  /// Repeats `attempt`, which cannot block, for as long as it fails with EAGAIN and libc would have blocked.
  template <class Attempt>
  ssize_t repeat(Attempt attempt) {
    while (true) {
      const ssize_t result = attempt();
      if (result >= 0 || errno != EAGAIN || !until_ready()) return result;
    }
  }

  const int fd;

 private:
  bool wait(bool has_event);

  short events_;
  Waiting waiting_;
  std::optional<bool> may_block_;
  std::optional<Deadline> limit_;
};

}  // namespace mt::detail::hook

#pragma GCC visibility pop
