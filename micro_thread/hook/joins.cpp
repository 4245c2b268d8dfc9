// Waits for the end of a thread or of a child process.

#include <micro_thread/hook/internal/polling.h>
#include <spawn.h>

#include <csignal>

namespace mt::detail::hook {
namespace {

/// A thread that has been told to end is usually gone by then, which is sooner than a timer would look.
constexpr Duration time_for_a_thread_to_end = std::chrono::microseconds(100);
/// For a caller that is already cancelled or late, so that it can still kill its child and reap it.
constexpr Duration time_to_reap = std::chrono::seconds(1);

/// Virtual time would race ahead meanwhile, from one look to the next.
bool join_may_park() noexcept { return is_on() && !Scheduler::current()->options().virtual_time; }

/// libc's `system` keeps such a handler from reaping its child, by a mask that is the whole thread's.
bool has_child_handler() noexcept {
  struct sigaction action{};
  return ::sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler != SIG_DFL;
}

// A joiner has no way to deal with a failure: the thread may be using its stack.
int parking_join(pthread_t thread, void** value, Deadline limit) {
  const Shield uninterruptible;
  const timespec soon = real_time_in(std::min(time_for_a_thread_to_end, limit.remaining()));
  int result = libc().pthread_clockjoin_np(thread, value, CLOCK_MONOTONIC, &soon);
  if (result != ETIMEDOUT) return result;
  const int stopped = poll_until(
      "pthread_join", limit, [&] { return (result = libc().pthread_tryjoin_np(thread, value)) != EBUSY; });
  return stopped != 0 ? stopped : result;
}

/// `ask` gives 0 while no child has anything to report.
template <class Ask>
pid_t parking_child_wait(Ask ask) {
  return keeping_errno([&] {
    const int earlier = interruption();
    std::optional<Shield> to_reap;
    if (earlier != 0) to_reap.emplace(time_to_reap);
    pid_t result = 0;
    const int stopped = poll_until("waitpid", {}, [&] { return (result = ask()) != 0; });
    return stopped == 0 ? result : fail_with(earlier != 0 ? earlier : stopped);
  });
}

int parking_system(const char* command) {
  const std::array<const char*, 5> arguments{"sh", "-c", "--", command, nullptr};
  pid_t child = 0;
  if (const int error = ::posix_spawn(&child, "/bin/sh", nullptr, nullptr,
                                      const_cast<char* const*>(arguments.data()), environ)) {
    errno = error;
    return W_EXITCODE(127, 0);
  }
  const Shield uninterruptible;
  int status = 0;
  return ::waitpid(child, &status, 0) == child ? status : -1;
}

}  // namespace

extern "C" {

int pthread_join(pthread_t thread, void** value) {
  return join_may_park() ? parking_join(thread, value, {}) : libc().pthread_join(thread, value);
}

int pthread_clockjoin_np(pthread_t thread, void** value, clockid_t clock, const timespec* time) {
  const std::optional<Deadline> limit = join_may_park() ? deadline_at(clock, time) : std::nullopt;
  return limit ? parking_join(thread, value, *limit)
               : libc().pthread_clockjoin_np(thread, value, clock, time);
}

int pthread_timedjoin_np(pthread_t thread, void** value, const timespec* time) {
  return pthread_clockjoin_np(thread, value, CLOCK_REALTIME, time);
}

pid_t wait4(pid_t child, int* status, int options, rusage* usage) noexcept {
  if ((options & WNOHANG) != 0 || !join_may_park()) return libc().wait4(child, status, options, usage);
  return parking_child_wait([&] { return libc().wait4(child, status, options | WNOHANG, usage); });
}

pid_t wait3(int* status, int options, rusage* usage) noexcept { return wait4(-1, status, options, usage); }

pid_t waitpid(pid_t child, int* status, int options) {
  return join_may_park() ? wait4(child, status, options, nullptr) : libc().waitpid(child, status, options);
}

pid_t wait(int* status) { return waitpid(-1, status, 0); }

int waitid(idtype_t type, id_t id, siginfo_t* report, int options) {
  if ((options & WNOHANG) != 0 || !join_may_park()) return libc().waitid(type, id, report, options);
  siginfo_t own{};
  const pid_t found = parking_child_wait(
      [&] { return libc().waitid(type, id, &own, options | WNOHANG) == 0 ? own.si_pid : -1; });
  if (found > 0 && report != nullptr) *report = own;
  return found > 0 ? 0 : -1;
}

int system(const char* command) {
  return command != nullptr && join_may_park() && !has_child_handler() ? parking_system(command)
                                                                       : libc().system(command);
}

}  // extern "C"

}  // namespace mt::detail::hook
