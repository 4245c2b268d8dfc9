#include <sync_frame/internal/master/spawn.h>

#include <fcntl.h>
#include <micro_thread/base/result.h>
#include <micro_thread/base/unique_fd.h>
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <memory>

namespace mt::detail::frame {
namespace {

std::vector<char*> c_strings(std::vector<std::string>& texts) {
  std::vector<char*> all;
  all.reserve(texts.size() + 1);
  for (std::string& text : texts) all.push_back(text.data());
  all.push_back(nullptr);
  return all;
}

}  // namespace

pid_t spawn_child(Program program) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> guard(
      &actions, ::posix_spawn_file_actions_destroy);
  ::posix_spawn_file_actions_addchdir_np(&actions, program.folder.c_str());
  // Onto itself, it only clears close-on-exec.
  for (const int fd : program.descriptors) ::posix_spawn_file_actions_adddup2(&actions, fd, fd);
  const std::vector<char*> arguments = c_strings(program.arguments);
  pid_t pid = 0;
  const int error = ::posix_spawnp(&pid, arguments[0], &actions, nullptr, arguments.data(),
                                   c_strings(program.environment).data());
  if (error != 0) throw BadResult(Error::from_errno(error, "run", arguments[0]));
  return pid;
}

// posix_spawn has no such option. Other threads' locks stay held in the copy, so it makes only plain system
// calls.
pid_t spawn_sibling(Program program) {
  const std::vector<char*> arguments = c_strings(program.arguments);
  const std::vector<char*> environment = c_strings(program.environment);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw BadResult(Error::from_errno(errno, "pipe"));
  const UniqueFd outcome(ends[0]);
  UniqueFd to_outcome(ends[1]);

  const auto pid = static_cast<pid_t>(::syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0));
  if (pid == 0) {
    for (const int fd : program.descriptors) ::syscall(SYS_fcntl, fd, F_SETFD, 0);
    if (::chdir(program.folder.c_str()) == 0) ::execvpe(arguments[0], arguments.data(), environment.data());
    const int error = errno;
    ::syscall(SYS_write, to_outcome.get(), &error, sizeof error);
    ::syscall(SYS_exit_group, 1);
  }
  int error = errno;
  to_outcome.reset();
  if (pid < 0 || ::read(outcome.get(), &error, sizeof error) > 0)
    throw BadResult(Error::from_errno(error, "run", arguments[0]));
  return pid;
}

}  // namespace mt::detail::frame
