#pragma once

#include <gmock/gmock.h>
#include <micro_thread/base/unique_fd.h>
#include <micro_thread/sched/run.h>

#include <csignal>

#include "child_process.h"
#include "client.h"
#include "process_status.h"

namespace servers {

/// A program of the server frame, with a folder and a process group of its own. Whatever is in that group is
/// killed when this is destroyed or the test dies. Use it in a micro-thread; a wait that runs out throws.
class Deployment {
 public:
  /// Its config file, `server.toml`, starts out with `config`.
  explicit Deployment(std::string_view config = "workers = 2\n");
  Deployment(const Deployment&) = delete;
  Deployment& operator=(const Deployment&) = delete;
  /// Shows the log if the test has failed.
  ~Deployment();

  /// Runs it on a free port, with the config file and a pid file. `prepare` is ChildProcess's.
  void launch(const std::string& program, const Command& flags = {},
              const std::function<bool()>& prepare = {});
  /// The same, and waits until it serves.
  void start(const std::string& program, const Command& flags = {},
             const std::function<bool()>& prepare = {});
  /// Sends SIGUSR2, and waits until the old master has exited with 0.
  void upgrade();

  /// The newest master that is known to have taken over.
  [[nodiscard]] pid_t master() const { return master_; }
  void signal(int number) const { ::kill(master_, number); }
  void signal_group(int number) const { ::kill(-keeper_->pid(), number); }
  /// Waits for the master's end.
  [[nodiscard]] int exit_code();
  [[nodiscard]] mt::Endpoint address(std::string_view listener = "main") const;
  [[nodiscard]] bool refuses_connections() const;

  /// Its standard output and error, and then the file `server.log`.
  [[nodiscard]] std::string log() const;
  [[nodiscard]] int times_logged(std::string_view text) const;
  void await_log(std::string_view text, int times = 1) const;

  const Folder folder{};

 private:
  mt::UniqueFd lifeline_;
  std::optional<ChildProcess> keeper_;
  std::optional<ChildProcess> first_;
  pid_t master_ = 0;
};

/// Sends SIGSTOP, and waits for it to take effect.
void freeze(pid_t pid);

/// mt-load, sending without a pause.
class Load {
 public:
  /// Returns once it has connected.
  Load(const mt::Endpoint& server, const Command& flags);
  /// Ends it, and expects that it had replies and no failure.
  void expect_no_failure();

 private:
  std::optional<ChildProcess> process_;
};

/// For tests that run with `--mode threads` and with `--mode processes`.
class InBothModes : public testing::TestWithParam<std::string> {
 public:
  [[nodiscard]] static Command flags(Command more = {}) {
    more.insert(more.end(), {"--mode", GetParam()});
    return more;
  }
};

#define RUN_IN_BOTH_MODES(suite)                                                 \
  INSTANTIATE_TEST_SUITE_P(Mode, suite, testing::Values("threads", "processes"), \
                           [](const auto& mode) { return mode.param; })

}  // namespace servers
