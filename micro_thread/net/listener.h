#pragma once

#include <micro_thread/net/stream.h>

namespace mt {

/// The options of `listen`.
struct ListenOptions {
  /// Connections that may wait to be accepted. The kernel caps it at `net.core.somaxconn`.
  int backlog = 4096;
  /// Lets several listeners share the port (`SO_REUSEPORT`).
  bool reuse_port = false;
  /// An accepted TCP connection fails once its peer has acknowledged neither data nor keepalive probes for
  /// this long. A peer that only stops reading is not affected. `Duration::max()` leaves only keepalive.
  Duration user_timeout = std::chrono::seconds(60);
  /// For an IPv6 address: leaves the port's IPv4 side to another socket (`IPV6_V6ONLY`).
  bool ipv6_only = false;
};

class Listener;

namespace detail {
/// `accept` for a SharedInput's waiter. It never parks, and fails with `Errc::empty` if no connection waits.
[[nodiscard]] Result<Stream> try_accept(Listener& listener);
}  // namespace detail

/// A listening TCP or Unix socket.
class Listener : public SocketHandle {
 public:
  /// A closed listener.
  Listener() noexcept = default;

  /// Takes over a listening socket. On failure the descriptor stays the caller's.
  [[nodiscard]] static Result<Listener> adopt(int fd);

  /// The next connection, which belongs to no scheduler yet.
  [[nodiscard]] Result<Stream> accept(Deadline deadline = {});

 private:
  friend Result<Stream> detail::try_accept(Listener& listener);
  [[nodiscard]] Result<Stream> take_connection(bool may_wait, Deadline deadline);
  friend Result<Listener> listen(const Endpoint& address, const ListenOptions& options);
  explicit Listener(detail::SocketPointer socket) noexcept : SocketHandle(std::move(socket)) {}
};

/// Listens on `address`; port 0 takes a free one. A Unix socket's file is left behind at the end, and one
/// that nothing serves is replaced. It needs no scheduler.
[[nodiscard]] Result<Listener> listen(const Endpoint& address, const ListenOptions& options = {});

}  // namespace mt
