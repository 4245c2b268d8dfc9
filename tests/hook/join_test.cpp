// Waits on threads, children and file locks.

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "stage.h"
#include "support/process.h"

namespace {

/// It exits with the first byte that it reads.
pid_t fork_reader(int fd) {
  const pid_t child = ::fork();
  if (char byte = 0; child == 0) ::_exit(::read(fd, &byte, 1) == 1 ? byte : 1);
  return child;
}

/// The same file again, with locks of its own.
mt::UniqueFd reopen(const mt::UniqueFd& file) {
  return mt::UniqueFd(::open(fmt::format("/proc/self/fd/{}", file.get()).c_str(), O_RDWR));
}

}  // namespace

REAL_TEST(Join, NeighboursRunAndADeadlineDoesNotEndIt) {
  const mt::HookScope hooks;
  std::atomic<bool> may_end = false;
  std::thread thread([&] { may_end.wait(false); });
  const auto neighbour = start([&] {
    may_end = mt::sleep(30ms).has_value();
    may_end.notify_one();
  });
  const mt::DeadlineScope budget(1ms);
  thread.join();
  EXPECT_TRUE(may_end);
  if (under_sanitizer()) return;  // It takes the next line for a bug.
  EXPECT_EQ(::pthread_join(::pthread_self(), nullptr), EDEADLK);
}

ALIKE_TEST(Children, EveryWaitGivesTheStatus) {
  const Pair pipe(Link::pipe);
  int status = 0;
  siginfo_t report{};
  stage.later([&] { pipe.say("\5"); });
  const pid_t first = fork_reader(pipe.in);
  NOTE(::waitpid(first, &status, 0) == first ? WEXITSTATUS(status) : -1);
  NOTE(::waitpid(first, &status, 0));
  stage.later([&] { pipe.say("\6"); });
  NOTE(::waitid(P_PID, static_cast<id_t>(fork_reader(pipe.in)), &report, WEXITED));
  NOTE(report.si_status);
  stage.later([&] { pipe.say("7\n"); });
  const std::string command = fmt::format("read code </proc/self/fd/{}; exit $code", pipe.in);
  NOTE(::system(command.c_str()));  // NOLINT(cert-env33-c)
  stage.join();
}

REAL_TEST(Children, ADeadlineEndsTheWaitAndTheChildCanStillBeReaped) {
  const Pair pipe(Link::pipe);
  const pid_t child = fork_reader(pipe.in);
  const mt::HookScope hooks;
  const mt::DeadlineScope budget(10ms);
  EXPECT_ERRNO(::waitpid(child, nullptr, 0), ETIMEDOUT);
  ::kill(child, SIGKILL);
  EXPECT_EQ(::waitpid(child, nullptr, 0), child);
}

VIRTUAL_TEST(FileLocks, TwoThatSleepHoldingOneBothFinish) {
  const mt::UniqueFd file(::memfd_create("locked", 0));
  const mt::HookScope hooks;
  struct flock whole{};
  whole.l_type = F_WRLCK;
  for (const bool by_fcntl : {false, true}) {
    int inside = 0;
    mt::exec_all_task(upto(2), [&](int) {
      const mt::UniqueFd own = reopen(file);
      EXPECT_EQ(by_fcntl ? ::fcntl(own.get(), F_OFD_SETLKW, &whole) : ::flock(own.get(), LOCK_EX), 0);
      EXPECT_EQ(++inside, 1);
      ::usleep(100'000);
      --inside;
    });
  }
  ASSERT_EQ(::fcntl(file.get(), F_OFD_SETLKW, &whole), 0);
  const mt::DeadlineScope budget(1s);
  EXPECT_ERRNO(::lockf(reopen(file).get(), F_LOCK, 0), ETIMEDOUT);
  EXPECT_ERRNO(::flock(-1, LOCK_EX), EBADF);
}
