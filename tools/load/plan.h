#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/net/endpoint.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace load {

enum class Protocol : std::uint8_t { tcp, udp, http };

struct HttpPlan {
  std::string host = "localhost";
  std::string path = "/";
  /// Each as `Name: value`.
  std::vector<std::string> headers{};
  int status = 200;
  std::string body_contains{};
};

/// What to send, and to whom. The run ends with `duration` or `requests`, whichever comes first.
struct Plan {
  /// One server's addresses. A connection takes the first that works.
  std::vector<mt::Endpoint> addresses{};
  Protocol protocol = Protocol::tcp;
  std::size_t threads = 1;
  std::size_t connections = 16;
  /// Unanswered requests that a connection may have.
  std::size_t pipeline = 1;
  std::size_t size = 64;
  std::optional<mt::Duration> duration{};
  std::optional<std::uint64_t> requests{};
  /// Requests a second of an open loop. With none, the loop is closed.
  std::optional<double> rate{};
  mt::Duration timeout = std::chrono::seconds(1);
  bool empty_is_refusal = false;
  HttpPlan http{};

  /// How long a sent request is waited for. It exceeds `timeout`, so that a slow server is told from a dead
  /// one, and keeps its connections.
  [[nodiscard]] mt::Duration patience() const noexcept { return 2 * timeout; }

  /// The part of one thread: whole connections, and requests and rate in proportion to them.
  [[nodiscard]] Plan share(std::size_t thread) const;
};

}  // namespace load
