#pragma once

#include <sys/types.h>

#include <cstdio>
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
  explicit ChildProcess(Command command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { kill(); }

  /// Blocks the thread until it ends. Returns its exit code, or 128 plus the signal's number.
  int wait();
  /// Sends SIGKILL, and waits.
  void kill();
  [[nodiscard]] bool running();
  /// Its standard output and standard error so far.
  [[nodiscard]] std::string output() const;

 private:
  void reap(int options);

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> output_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

}  // namespace servers
