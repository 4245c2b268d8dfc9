#pragma once

#include <micro_thread/base/result.h>

#include <sys/types.h>

namespace mt::detail::frame {

struct Signal {
  int number;
  pid_t receiver;  ///< The master, or a worker that it forked.
};

/// From now on SIGTERM, SIGINT, SIGHUP and SIGUSR2 are queued for `next_signal`, also those that forked
/// children get, and SIGPIPE does nothing. Throws BadResult.
void catch_signals();

/// Parks until there is one.
[[nodiscard]] Result<Signal> next_signal();

}  // namespace mt::detail::frame
