#pragma once

#include <micro_thread/base/deadline.h>

#include <cstdint>

namespace mt::detail {

inline constexpr Duration default_user_timeout = std::chrono::seconds(20);

struct KeepalivePace {
  int idle_seconds;
  int interval_seconds;
  int probes;
};

/// The pace that gives up on an idle connection after `user_timeout`.
[[nodiscard]] KeepalivePace keepalive_pace(Duration user_timeout) noexcept;

/// Sets keepalive alone, at that pace.
void set_keepalive_probes(int fd, Duration user_timeout) noexcept;

/// One socket's `TCP_USER_TIMEOUT`. The kernel also applies that to a peer that is alive but does not read,
/// so it is only in force while all that was sent fits the peer's window. It starts with the library's first
/// send, so a descriptor that the program writes by itself never has one.
class UserTimeout {
 public:
  /// Zero or `Duration::max()` means none.
  void set(Duration timeout) noexcept;

  void on_sent(int fd, std::int64_t bytes) noexcept {
    window_left_ -= bytes;
    if (window_left_ < 0) [[unlikely]]
      review(fd);
  }
  /// Takes back what it has set, as nobody will lift that any more.
  void on_release(int fd) noexcept;

 private:
  void review(int fd) noexcept;
  void apply(int fd, bool wanted) noexcept;

  std::int64_t window_left_ = 0;  // A window's far edge never moves back, so this many bytes surely fit.
  int milliseconds_ = 0;
  bool started_ = false;
  bool was_inherited_ = false;
  bool in_force_ = false;
};

}  // namespace mt::detail
