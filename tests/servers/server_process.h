#pragma once

#include <csignal>

#include "child_process.h"
#include "reserved_port.h"

namespace servers {

/// How to run one kind of server.
struct ServerKind {
  std::string_view program;
  /// The arguments that make it serve on that port of 127.0.0.1, in the foreground and as the same user.
  Command (*arguments)(std::uint16_t port);
  /// Makes one call, and says whether it was answered.
  bool (*answers)(const mt::Endpoint& address);
};

/// A real server on a free loopback port. Use it in a micro-thread.
class ServerProcess {
 public:
  /// Returns once it answers. If it never does, throws with its output.
  explicit ServerProcess(const ServerKind& kind);

  [[nodiscard]] const mt::Endpoint& address() const { return port_->address(); }
  /// With SIGKILL. Returns once it is dead.
  void kill() { process_->kill(); }
  /// It keeps its connections, and answers nothing.
  void pause() const { ::kill(process_->pid(), SIGSTOP); }
  /// Starts it again on the same port, as the constructor does.
  void restart();

 private:
  [[nodiscard]] bool try_start();
  [[noreturn]] void throw_no_answer() const;

  ServerKind kind_;
  std::optional<ReservedPort> port_;
  std::optional<ChildProcess> process_;
};

/// Looks among the servers that tools/test unpacked, and then where the system has its programs.
[[nodiscard]] std::optional<std::string> find_program(std::string_view name);

/// For a fixture's `SetUp`: if the program is not on this machine, skips the test, or fails it when
/// `MT_REQUIRE_SERVERS` is set.
void need_program(std::string_view name);
inline void need_server(const ServerKind& kind) { need_program(kind.program); }

}  // namespace servers
