#include <sync_frame/internal/log/last_lines.h>

#include <micro_thread/base/detail/chain_signal.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace mt::detail::frame {

constinit std::atomic<std::int64_t> unwritten_log_lines{0};

namespace {

std::array<struct sigaction, NSIG> earlier_actions;

// Only the crashing thread has stopped, so the log's own does the writing.
void wait_for_the_log() noexcept {
  constexpr int most_naps = 1000;
  constexpr int most_naps_in_vain = 250;
  constexpr timespec nap{.tv_sec = 0, .tv_nsec = 1'000'000};
  const int saved = errno;
  std::int64_t left = unwritten_log_lines;
  for (int naps = 0, in_vain = 0; left > 0 && naps < most_naps && in_vain < most_naps_in_vain; ++naps) {
    ::syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &nap, nullptr);  // A hooked sleep would park.
    const std::int64_t left_now = unwritten_log_lines;
    in_vain = left_now == left ? in_vain + 1 : 0;
    left = left_now;
  }
  errno = saved;
}

void on_crash(int number, siginfo_t* info, void* context) {
  wait_for_the_log();
  chain_signal(earlier_actions.at(static_cast<std::size_t>(number)), number, info, context);
}

bool install_crash_handlers() {
  struct sigaction action{};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction& earlier = earlier_actions.at(static_cast<std::size_t>(number));
    ::sigaction(number, nullptr, &earlier);
    if (earlier.sa_handler != SIG_IGN) ::sigaction(number, &action, nullptr);
  }
  ::pthread_atfork(nullptr, nullptr, [] { unwritten_log_lines = 0; });
  return std::atexit(wait_for_the_log) == 0;
}

}  // namespace

void save_last_log_lines() { [[maybe_unused]] static const bool installed = install_crash_handlers(); }

}  // namespace mt::detail::frame
