#include <micro_thread/base/internal/own_thread.h>

#include <micro_thread/base/internal/report.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>

namespace mt::detail {
namespace {

constexpr std::size_t longest_thread_name = 15;

constinit std::optional<cpu_set_t> inherited_cpus;

cpu_set_t process_cpu_set() noexcept {
  if (inherited_cpus) return *inherited_cpus;
  cpu_set_t cpus{};
  ::sched_getaffinity(::getpid(), sizeof cpus, &cpus);
  return cpus;
}

/// Confines the calling thread to `cpu`, or frees it to use all the process's.
Result<void> move_to_cpu(int cpu) noexcept {
  cpu_set_t cpus{};
  if (cpu == any_cpu) {
    cpus = process_cpu_set();
  } else {
    CPU_SET(static_cast<std::size_t>(cpu), &cpus);
  }
  if (::sched_setaffinity(0, sizeof cpus, &cpus) == 0 || cpu == any_cpu) return {};
  return Error::from_errno(errno, "pin to CPU", fmt::format_int(cpu).c_str());
}

/// Threads started while it lives inherit the mask.
class SignalsBlocked {
 public:
  explicit SignalsBlocked(const sigset_t& blocked) noexcept {
    ::pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

sigset_t programs_signals() noexcept {
  sigset_t signals;
  ::sigfillset(&signals);
  for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGPROF, SIGURG}) ::sigdelset(&signals, own);
  return signals;
}

sigset_t mask_for_programs_code() noexcept {
  sigset_t mask;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  struct sigaction on_broken_pipe{};
  ::sigaction(SIGPIPE, nullptr, &on_broken_pipe);
  if (on_broken_pipe.sa_handler == SIG_DFL) ::sigaddset(&mask, SIGPIPE);
  return mask;
}

std::vector<int> process_cpus() {
  const cpu_set_t set = process_cpu_set();
  std::vector<int> cpus;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

Result<void> settle_child(const std::vector<int>& cpus, int cpu) noexcept {
  cpu_set_t& set = inherited_cpus.emplace();
  for (const int allowed : cpus) CPU_SET(static_cast<std::size_t>(allowed), &set);
  return move_to_cpu(cpu);
}

Result<std::thread> start_own_thread(std::string name, int cpu, std::function<void()> body,
                                     SignalMask mask) try {
  const SignalsBlocked blocked(mask == SignalMask::full ? programs_signals() : mask_for_programs_code());
  return std::thread([name = std::move(name), cpu, body = std::move(body)] {
    ::pthread_setname_np(::pthread_self(), name.substr(0, longest_thread_name).c_str());
    if (auto moved = move_to_cpu(cpu); !moved) warn(moved.error().message());
    body();
  });
} catch (const std::system_error& error) {
  return Error(error.code(), "start a thread");
}

}  // namespace mt::detail
