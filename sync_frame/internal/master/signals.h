#pragma once

#include <micro_thread/base/result.h>

#include <sys/types.h>

namespace mt::detail::frame {

struct Signal {
  int number;
  pid_t receiver;  ///< The master, or a worker that it forked.
  pid_t sender;
  int value;  ///< What `sigqueue` sent with it.
};

/// Tells a PID 1 that has retired the pid of a later master. Only PID 1 catches it.
[[nodiscard]] int new_master_signal() noexcept;

/// From now on SIGTERM, SIGINT, SIGHUP and SIGUSR2 are queued for `next_signal`, also those that forked
/// children get, and SIGPIPE does nothing. Throws BadResult.
void catch_signals();

/// Parks until there is one.
[[nodiscard]] Result<Signal> next_signal();
/// Whether `next_signal` would return at once.
[[nodiscard]] bool has_signal() noexcept;

}  // namespace mt::detail::frame
