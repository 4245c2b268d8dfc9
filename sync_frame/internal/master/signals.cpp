#include <sync_frame/internal/master/signals.h>

#include <fcntl.h>
#include <micro_thread/net/wait_fd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

namespace mt::detail::frame {
namespace {

// A pipe and not a signalfd, which would need every thread of the program to block the signals.
std::array<int, 2> queue{-1, -1};

void enqueue(int number, siginfo_t* info, void* /*context*/) {
  const int saved = errno;
  const Signal signal{number, ::getpid(), info->si_pid, info->si_code == SI_QUEUE ? info->si_int : 0};
  [[maybe_unused]] const ssize_t written = number == SIGPIPE ? 0 : ::write(queue[1], &signal, sizeof signal);
  errno = saved;
}

}  // namespace

int new_master_signal() noexcept { return SIGRTMAX - 1; }

void catch_signals() {
  if (queue[0] < 0 && ::pipe2(queue.data(), O_CLOEXEC | O_NONBLOCK) != 0)
    throw BadResult(Error::from_errno(errno, "pipe"));
  struct sigaction action{};
  action.sa_sigaction = enqueue;  // For SIGPIPE too: programs that a handler runs would inherit SIG_IGN.
  action.sa_flags = SA_RESTART | SA_SIGINFO;
  sigset_t caught;
  ::sigemptyset(&caught);
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGUSR2, SIGPIPE, new_master_signal()}) {
    if (number == new_master_signal() && ::getpid() != 1) continue;
    ::sigaction(number, &action, nullptr);
    ::sigaddset(&caught, number);
  }
  ::pthread_sigmask(SIG_UNBLOCK, &caught, nullptr);
}

bool has_signal() noexcept {
  int bytes = 0;
  return ::ioctl(queue[0], FIONREAD, &bytes) == 0 && bytes != 0;
}

Result<Signal> next_signal() {
  for (Signal signal{}; true;) {
    if (::read(queue[0], &signal, sizeof signal) == sizeof signal) return signal;
    if (auto readable = wait_readable(queue[0]); !readable) return readable.error();
  }
}

}  // namespace mt::detail::frame
