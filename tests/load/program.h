#pragma once

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <filesystem>

#include "support/test.h"

/// The real program. Waiting for it parks, so that the test's mock servers keep running.
class MtLoad {
 public:
  explicit MtLoad(std::vector<std::string> words) {
    words.insert(words.begin(), std::filesystem::read_symlink("/proc/self/exe").replace_filename("mt-load"));
    std::vector<char*> argv(words.size() + 1);
    std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out_, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err_, STDERR_FILENO);
    const int error = posix_spawn(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::system_category(), words[0]);
  }
  MtLoad(const MtLoad&) = delete;
  MtLoad& operator=(const MtLoad&) = delete;
  ~MtLoad() {
    if (!ended_ && ::kill(pid_, SIGKILL) == 0) ::waitpid(pid_, nullptr, 0);
    ::close(out_);
    ::close(err_);
  }

  void interrupt() const { ::kill(pid_, SIGINT); }
  /// -1 if it was killed, or does not end.
  int exit_status() {
    int status = 0;
    ended_ = eventually([&] { return ::waitpid(pid_, &status, WNOHANG) == pid_; });
    return ended_ && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  [[nodiscard]] std::string out() const { return text_of(out_); }
  [[nodiscard]] std::string err() const { return text_of(err_); }

 private:
  static std::string text_of(int fd) {
    std::string text(16384, '\0');
    text.resize(static_cast<std::size_t>(::pread(fd, text.data(), text.size(), 0)));
    return text;
  }

  int out_ = ::memfd_create("out", MFD_CLOEXEC);
  int err_ = ::memfd_create("err", MFD_CLOEXEC);
  pid_t pid_ = 0;
  bool ended_ = false;
};
