#pragma once

#include <sys/types.h>

#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace servers {

/// A program's path, then its arguments.
using Command = std::vector<std::string>;

/// A running program. It is killed when this is destroyed, or when the thread that started it ends.
class ChildProcess {
 public:
  /// `prepare` runs in the child, just before the program does. It returns false if it fails.
  explicit ChildProcess(Command command, const std::function<bool()>& prepare = {});
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { kill(); }

  /// Blocks the thread until it ends. Returns its exit code, or 128 plus the signal's number.
  int wait();
  /// Sends SIGKILL, and waits.
  void kill();
  [[nodiscard]] bool running();
  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Its standard output and standard error so far.
  [[nodiscard]] std::string output() const;

 private:
  void reap(int options);

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> output_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

}  // namespace servers
