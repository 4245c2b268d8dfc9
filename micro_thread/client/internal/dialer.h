#pragma once

#include <micro_thread/net/internal/socket.h>
#include <micro_thread/net/stream.h>
#include <micro_thread/net/tls_connector.h>

#include <functional>
#include <span>

namespace mt::detail {

/// How every client gets a connection that is ready for calls: it connects, turns on keepalive, and shakes
/// hands.
class Dialer {
 public:
  struct Options {
    /// The name that gave the addresses, for the handshake.
    std::string_view host{};
    Duration user_timeout = default_user_timeout;
    /// An address that has not connected by then is raced against the next (happy eyeballs, RFC 8305).
    Duration attempt_delay = std::chrono::milliseconds(250);
    /// Runs in the caller, on the connection that won, inside the deadline.
    std::function<Result<void>(Stream& stream, std::string_view host)> handshake{};
    /// Unless it is empty, its handshake for `host` comes before that one.
    TlsConnector tls{};
    /// The application protocols that `tls` offers, the best first, unless the user gave it a list.
    /// `Stream::tls()->alpn` is the one that the server chose, if any.
    std::vector<std::string> alpn{};
  };

  explicit Dialer(Options options) noexcept : options_(std::move(options)) {}

  /// Connects to one of `addresses`, in their order but with the families taking turns. No failure counts as
  /// sent, as no call's request has left.
  [[nodiscard]] Result<Stream> dial(std::span<const Endpoint> addresses, Deadline deadline) const;
  /// The same, for a pool that keeps bare sockets.
  [[nodiscard]] Result<SocketPointer> dial_socket(std::span<const Endpoint> addresses,
                                                  Deadline deadline) const;

  /// Only the TLS handshake, for a stream that is connected already, such as a proxy's tunnel.
  [[nodiscard]] Result<void> start_tls(Stream& stream, Deadline deadline) const;

  /// A datagram socket that hears only `peer`.
  [[nodiscard]] static Result<SocketPointer> dial_datagrams(const Endpoint& peer, Deadline deadline);

 private:
  [[nodiscard]] Result<SocketPointer> connect_one(const Endpoint& address, Deadline deadline) const;
  [[nodiscard]] Result<SocketPointer> race(std::span<const Endpoint> addresses, Deadline deadline) const;
  [[nodiscard]] Result<void> shake_hands(Stream& stream, Deadline deadline) const;

  Options options_;
};

}  // namespace mt::detail
