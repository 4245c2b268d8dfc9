#include "child_process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

namespace servers {

ChildProcess::ChildProcess(Command command, const std::function<bool()>& prepare)
    : output_(std::tmpfile(), std::fclose) {
  if (output_ == nullptr) throw std::system_error(errno, std::system_category(), "tmpfile");
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const int output = ::fileno(output_.get());
  const pid_t parent = ::getpid();

  pid_ = ::fork();
  if (pid_ < 0) throw std::system_error(errno, std::system_category(), "fork");
  if (pid_ > 0) return;

  // The parent may have died before the request to follow it was made.
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == parent &&
      ::dup2(output, STDOUT_FILENO) >= 0 && ::dup2(output, STDERR_FILENO) >= 0 && (!prepare || prepare())) {
    ::execv(arguments.front(), arguments.data());
  }
  std::perror(arguments.front());
  ::_exit(127);
}

void ChildProcess::reap(int options) {
  int status = 0;
  if (!status_ && TEMP_FAILURE_RETRY(::waitpid(pid_, &status, options)) == pid_)
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int ChildProcess::wait() {
  reap(0);
  return status_.value_or(-1);
}

void ChildProcess::kill() {
  if (running()) ::kill(pid_, SIGKILL);
  wait();
}

bool ChildProcess::running() {
  reap(WNOHANG);
  return !status_;
}

std::string ChildProcess::output() const {
  std::string text;
  std::array<char, 4096> block{};
  while (true) {
    const ssize_t size = ::pread(::fileno(output_.get()), block.data(), block.size(), std::ssize(text));
    if (size <= 0) return text;
    text.append(block.data(), static_cast<std::size_t>(size));
  }
}

}  // namespace servers
