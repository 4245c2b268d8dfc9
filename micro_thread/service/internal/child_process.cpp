#include <micro_thread/service/internal/child_process.h>

#include <micro_thread/base/internal/own_thread.h>
#include <micro_thread/base/internal/report.h>
#include <micro_thread/net/stream.h>
#include <micro_thread/net/wait_fd.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/task.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>

namespace mt::detail {
namespace {

constexpr const char* process_step = "wait for a process";

int exit_code_of(FunctionRef<int()> work, std::size_t index) {
  try {
    return work();
  } catch (...) {
    warn(fmt::format("process {} failed: {}", index, describe(std::current_exception())));
    return 1;
  }
}

// A byte on the control socket asks for a stop. Its end, which the parent's death also brings, cancels.
int host(const SchedulerProcesses::Body& body, std::size_t index, Stream control, Duration stop_timeout) {
  ChildContext context{.index = index};
  Event over;
  // A throw is caught here, as the first micro-thread may be on the small stack of the one that forked.
  const auto run_body = [&] {
    const int code = exit_code_of([&] { return body(context); }, index);
    over.set();
    return code;
  };
  Task<int> work = spawn(run_body, {.name = "child"}).value();
  const Task<> listener = spawn([&] {
                            for (std::array<char, 1> byte{}; control.read_some(byte).value_or(0) != 0;)
                              context.stopping.set();
                            context.stopping.set();
                            over.set();
                          }).value();
  over.wait().value();
  work.cancel();
  if (work.wait(stop_timeout)) return work.join();
  warn(fmt::format("process {} ends, though its body ignores the cancel", index));
  (void)std::fflush(nullptr);
  ::_exit(1);
}

}  // namespace

Result<void> ChildProcess::start(const SchedulerProcesses::Body& body, std::size_t index, int cpu,
                                 const SchedulerOptions& options, FunctionRef<void()> in_child) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return Error::from_errno(errno, "start a process");
  UniqueFd ours(ends[0]);
  UniqueFd theirs(ends[1]);
  // The signal also ends a child that is stuck, but it follows the forking thread, so only the main one asks.
  const pid_t parent = ::getpid();
  const bool from_main_thread = ::gettid() == parent;
  const std::vector<int> cpus = process_cpus();
  (void)std::fflush(nullptr);  // Or both would write what is buffered.
  const pid_t pid = ::fork();
  if (pid < 0) return Error::from_errno(errno, "start a process");
  if (pid == 0) {
    if (from_main_thread) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) ::_exit(1);  // It died too early for the signal.
    const auto live = [&] {
      ours.reset();
      in_child();
      settle_child(cpus, cpu).value();
      return run(
          [&] { return host(body, index, Stream::adopt(theirs.release()).value(), options.stop_timeout); },
          options);
    };
    const int code = exit_code_of(live, index);
    (void)std::fflush(nullptr);
    ::_exit(code);
  }

  theirs.reset();  // First, so that a descriptor is free.
  process_.reset(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  if (!process_) {
    const Error error = Error::from_errno(errno, "watch a process");
    ::kill(pid, SIGKILL);
    ::waitpid(pid, nullptr, 0);
    return error;
  }
  pid_ = pid;
  control_ = std::move(ours);
  end_.reset();
  return {};
}

Result<ProcessEnd> ChildProcess::wait(Deadline deadline) {
  while (!end_) {
    int status = 0;
    const pid_t reaped = ::waitpid(pid_, &status, WNOHANG);
    if (reaped != 0) {  // If the program reaped it itself, how it ended is not known.
      end_ = WIFSIGNALED(status) ? ProcessEnd{.signal = WTERMSIG(status)}
                                 : ProcessEnd{.exit_code = reaped < 0 ? -1 : WEXITSTATUS(status)};
      control_.reset();
    } else if (in_micro_thread()) {
      if (auto ended = wait_readable(process_.get(), deadline); !ended)
        return ended.error().with_step(process_step);
    } else {
      if (deadline.passed()) return Error(Errc::timed_out, process_step);
      pollfd ending{process_.get(), POLLIN, 0};
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(
          std::min<Duration>(deadline.remaining(), std::chrono::hours(1)));
      ::poll(&ending, 1, static_cast<int>(left.count()));
    }
  }
  return *end_;
}

void ChildProcess::ask_to_stop() const noexcept {
  if (control_) ::send(control_.get(), "s", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void ChildProcess::cancel() const noexcept {
  if (control_) ::shutdown(control_.get(), SHUT_WR);
}

void ChildProcess::kill() const noexcept {
  if (!end_) ::syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0);
}

}  // namespace mt::detail
