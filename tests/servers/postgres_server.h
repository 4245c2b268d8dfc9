#pragma once

#include <filesystem>

#include "folder.h"
#include "server_process.h"

namespace servers {

/// A real PostgreSQL on a free loopback port, with the superuser `test` and the database `postgres`. Use it
/// in a micro-thread, after `need_program("initdb")`. If it does not start, that throws with its output.
class PostgresServer {
 public:
  struct Options {
    /// Each as "name=value".
    std::vector<std::string> settings{};
    /// Names and contents, for its data folder. `pg_hba.conf` trusts everyone unless it is among them.
    std::vector<std::pair<std::string, std::string>> files{};
    /// Makes it a hot standby of that server.
    const PostgresServer* primary = nullptr;
  };

  PostgresServer() : PostgresServer(Options{}) {}
  explicit PostgresServer(const Options& options);
  ~PostgresServer() { kill(); }

  [[nodiscard]] const mt::Endpoint& endpoint() const { return port_.address(); }
  /// A connection string for libpq.
  [[nodiscard]] std::string address() const;
  /// Where its Unix socket is.
  [[nodiscard]] std::string socket_folder() const { return folder_ / "data"; }
  [[nodiscard]] std::string output() const { return process_->output(); }

  /// A fast shutdown: each session is told. Returns once it has ended.
  void stop() { end(SIGINT); }
  /// An immediate shutdown, which is a crash to its sessions and its data. Unlike SIGKILL, that takes its
  /// children and its shared memory along.
  void kill() { end(SIGQUIT); }
  /// Starts it again on the same port, and returns once it takes connections.
  void start();
  /// All its processes keep their connections, and answer nothing.
  void pause() const { signal_all(SIGSTOP); }
  void resume() const { signal_all(SIGCONT); }

 private:
  void end(int signal);
  void signal_all(int signal) const;

  Folder folder_;
  ReservedPort port_;
  Command command_;
  std::optional<ChildProcess> process_;
};

}  // namespace servers
