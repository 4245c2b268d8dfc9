#include <sync_frame/internal/master/init_process.h>

#include <sync_frame/internal/master/environment.h>
#include <sync_frame/internal/master/signals.h>
#include <sys/wait.h>

#include <csignal>

namespace mt::detail::frame {

void InitProcess::announce(pid_t successor) noexcept {
  if (::getpid() != 1 && variable(variable_name) == "1")
    ::sigqueue(1, new_master_signal(), {.sival_int = successor});
}

// The kernel gives orphans to the main thread. What a handler starts is its own thread's child, and is left
// to it.
void InitProcess::reap(FunctionRef<bool(pid_t)> is_awaited) {
  while (true) {
    siginfo_t ended{};
    const int options = WEXITED | WNOHANG | __WNOTHREAD;
    if (::waitid(P_ALL, 0, &ended, options | WNOWAIT) != 0 || ended.si_pid == 0 || is_awaited(ended.si_pid))
      return;
    if (ended.si_pid == master_) exit_code = ended.si_status + (ended.si_code == CLD_EXITED ? 0 : 128);
    ::waitid(P_PID, static_cast<id_t>(ended.si_pid), &ended, options);
  }
}

void InitProcess::stand_in_for(pid_t master) noexcept {
  master_ = master;
  exit_code.reset();
  if (is_stopping_) ::kill(master_, SIGTERM);  // The last one was already retiring when it was told.
}

bool InitProcess::forward(int number) noexcept {
  if (master_ == 0) return false;
  is_stopping_ = is_stopping_ || number == SIGTERM || number == SIGINT;
  if (!exit_code) ::kill(master_, number);
  return true;
}

}  // namespace mt::detail::frame
