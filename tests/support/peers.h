#pragma once

// Mock peers on loopback, served by the test's own scheduler.

#include <functional>

#include "support/test.h"

[[nodiscard]] mt::Endpoint any_port();
/// A Unix address that no other test uses.
[[nodiscard]] mt::Endpoint abstract_address();
[[nodiscard]] bool has_ipv6_loopback();

/// Holds a port on which connections are refused.
class ClosedPort {
 public:
  ClosedPort();
  [[nodiscard]] mt::Endpoint address() const { return socket_.local(); }

 private:
  mt::Stream socket_;
};

/// A listener whose backlog is full, so that a connect to it never ends.
struct DeafListener {
  DeafListener();

  mt::Listener listener;
  std::vector<mt::Stream> fillers;
};

struct StreamPair {
  explicit StreamPair(const mt::Endpoint& address = any_port());

  mt::Stream near;
  mt::Stream far;
};

/// Closes with a reset in place of an orderly end.
void reset(mt::Stream& stream);
[[nodiscard]] std::string read_text(mt::Stream& stream, mt::Deadline deadline = 10s);
/// More than the kernel buffers between two loopback sockets.
[[nodiscard]] const std::string& flood();

/// Reads lines on every connection, and gives each to a script. The connection ends when that closes it.
class LineServer {
 public:
  using Script = std::function<void(mt::Stream& stream, std::string_view line)>;

  static void echo(mt::Stream& stream, std::string_view line) { (void)stream.write_all(line); }
  static void ignore(mt::Stream& /*stream*/, std::string_view /*line*/) {}

  explicit LineServer(Script script = echo, const mt::Endpoint& address = any_port());

  [[nodiscard]] mt::Endpoint address() const { return listener_.local(); }

  int connections = 0;
  int open = 0;
  std::vector<std::string> lines;

 private:
  void serve(mt::Stream& stream);

  Script script_;
  mt::Listener listener_;
  mt::TaskGroup<> tasks_;
};

class DatagramServer {
 public:
  using Script =
      std::function<void(mt::DatagramSocket& socket, const mt::Endpoint& from, std::string_view bytes)>;

  static void echo(mt::DatagramSocket& socket, const mt::Endpoint& from, std::string_view bytes) {
    EXPECT_OK(socket.send_to(from, bytes));
  }

  explicit DatagramServer(Script script = echo, const mt::Endpoint& address = any_port());

  [[nodiscard]] mt::Endpoint address() const { return socket_.local(); }

  std::vector<mt::Endpoint> senders;

 private:
  mt::DatagramSocket socket_;
  mt::Task<> task_;
};
