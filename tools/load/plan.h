#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/net/endpoint.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace load {

enum class Protocol : std::uint8_t { tcp, udp, http, grpc };

/// gRPC uses it too, but for `status`.
struct HttpPlan {
  std::string host = "localhost";
  std::string path = "/";
  /// Each as `Name: value`.
  std::vector<std::string> headers{};
  int status = 200;
  std::string body_contains{};
};

inline constexpr std::size_t largest_grpc_message = std::size_t{16} << 20U;

struct GrpcPlan {
  /// Serialized.
  std::string request{};
  /// `prepare_grpc` makes `request` of it.
  std::optional<std::string> json{};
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
  GrpcPlan grpc{};

  /// How long a sent request is waited for. It exceeds `timeout`, so that a slow server is told from a dead
  /// one, and keeps its connections.
  [[nodiscard]] mt::Duration patience() const noexcept { return 2 * timeout; }
  /// A short `timeout` is meant for requests: thousands of connects at once take longer.
  [[nodiscard]] mt::Duration connect_timeout() const noexcept {
    return std::max<mt::Duration>(timeout, std::chrono::seconds(2));
  }

  /// The part of one thread: whole connections, and requests and rate in proportion to them.
  [[nodiscard]] Plan share(std::size_t thread) const;
};

}  // namespace load
