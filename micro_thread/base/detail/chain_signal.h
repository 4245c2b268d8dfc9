#pragma once

#include <csignal>

namespace mt::detail {

/// Ends a handler of a crash's signal: runs the handler that was there before, or lets the signal end the
/// process.
inline void chain_signal(const struct sigaction& earlier, int signal, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;  // Otherwise a process sent it.
  if (earlier.sa_handler == SIG_IGN && !is_fault) return;
  const bool has_handler = earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN;
  const auto flags = static_cast<unsigned>(earlier.sa_flags);
  if (!has_handler || (flags & SA_RESETHAND) != 0) (void)std::signal(signal, SIG_DFL);
  if (!has_handler) {
    if (!is_fault) (void)std::raise(signal);  // A fault repeats by itself when this returns.
  } else if ((flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, info, context);
  } else {
    earlier.sa_handler(signal);
  }
}

}  // namespace mt::detail
