#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>
#include <micro_thread/net/endpoint.h>
#include <micro_thread/net/tls_info.h>

#include <memory>

namespace mt {

namespace detail::frame {
class Exchange;
}

/// One frame or datagram that a client sent. It is a handle: the request stays open, and keeps its place
/// among the replies, until the last copy is destroyed. So a handler that keeps a copy may reply later.
///
/// Any thread may read it. Copy it, reply to it and destroy it on its own worker only.
class Request {
 public:
  Request(const Request& other) noexcept;
  Request& operator=(Request other) noexcept;
  ~Request();

  /// The whole frame or datagram.
  [[nodiscard]] std::string_view bytes() const noexcept;
  /// The same without the framing's length field or delimiter.
  [[nodiscard]] std::string_view body() const noexcept;
  /// The client's address.
  [[nodiscard]] const Endpoint& peer() const noexcept;
  /// The connection's TLS facts, with the client's identity if `tls.client_ca` is set. Null on a plain one.
  [[nodiscard]] const std::shared_ptr<const TlsInfo>& tls() const noexcept;
  /// The number that log lines carry, unique for the master's life.
  [[nodiscard]] std::uint64_t id() const noexcept;
  /// It counts from the request's arrival, and binds every wait of the handler.
  [[nodiscard]] Deadline deadline() const noexcept;

  /// Queues `bytes` as they are, any number of times. It parks while the client is too far behind in reading,
  /// and fails with `Errc::closed` once the connection is gone.
  Result<void> reply(std::string_view bytes, Deadline deadline = {}) const;
  /// Takes no more requests from the connection, and closes it once this one's replies have left.
  void close_connection() const;

  /// Whether the client has closed its end, or the connection is gone. A client that has only shut down its
  /// sending side looks the same, and still gets replies. Always false for a datagram.
  [[nodiscard]] bool peer_closed() const noexcept;
  /// Parks until `peer_closed`, so that a handler can drop a subscriber that has left. Fails for a datagram.
  [[nodiscard]] Result<void> wait_for_peer_close(Deadline deadline = {}) const;

 private:
  friend class detail::frame::Exchange;
  explicit Request(detail::frame::Exchange& exchange) noexcept;

  detail::frame::Exchange* exchange_;
};

}  // namespace mt
