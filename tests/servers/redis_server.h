#pragma once

#include <array>

#include "folder.h"
#include "server_process.h"

namespace servers {

/// A real Redis on a free loopback port, with a folder of its own. Use it in a micro-thread.
class RedisServer {
 public:
  /// `flags` are added to its command line.
  explicit RedisServer(Command flags = {});

  [[nodiscard]] const mt::Endpoint& address() const { return port_.address(); }
  [[nodiscard]] std::string port() const { return std::to_string(address().port()); }
  [[nodiscard]] std::string url() const { return "redis://" + address().to_string(); }

  /// The reply as it is sent, on a new connection that does not log in.
  std::string ask(std::initializer_list<std::string_view> words) const;  // NOLINT(modernize-use-nodiscard)
  /// A figure from INFO.
  [[nodiscard]] long info(std::string_view name) const;

  void kill() { process_->kill(); }
  /// Starts it again on the same port, and returns once it takes connections.
  void start();
  void pause() const { ::kill(process_->pid(), SIGSTOP); }
  void resume() const { ::kill(process_->pid(), SIGCONT); }

 private:
  Folder folder_;
  ReservedPort port_;
  Command flags_;
  std::optional<ChildProcess> process_;
};

/// Three masters, which have the slots from 0, 5000 and 10000, and a replica of each, three places later.
class RedisCluster {
 public:
  RedisCluster();

  [[nodiscard]] RedisServer& operator[](std::size_t node) { return *nodes_.at(node); }
  [[nodiscard]] std::string id(std::size_t node) const;
  [[nodiscard]] bool is_master(std::size_t node) const;
  /// Until that node is a replica with all its master's data, and every node knows so.
  void await_replica(std::size_t node) const;

 private:
  std::array<ReservedPort, 6> bus_ports_;
  std::array<std::optional<RedisServer>, 6> nodes_;
};

}  // namespace servers
