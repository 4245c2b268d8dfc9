#pragma once

#include <micro_thread/net/socket_handle.h>

#include <span>

namespace mt {

class DatagramSocket;

namespace detail {
[[nodiscard]] Result<DatagramSocket> bind_datagram_socket(const Endpoint& address, bool is_ipv6_only);
}

/// A datagram that was received: it is in the first `size` bytes of the caller's buffer.
struct Datagram {
  std::size_t size = 0;  ///< Its length.
  Endpoint from;         ///< Its sender.
};

/// A UDP or Unix datagram socket.
class DatagramSocket : public SocketHandle {
 public:
  /// A closed socket.
  DatagramSocket() noexcept = default;

  /// Takes over a datagram socket. On failure the descriptor stays the caller's.
  [[nodiscard]] static Result<DatagramSocket> adopt(int fd);

  /// The next datagram. One that does not fit is dropped, with `Errc::too_large`.
  [[nodiscard]] Result<Datagram> receive(std::span<char> into, Deadline deadline = {});

  /// Sends one datagram. Unlike with other writes, any number of micro-threads may do this at once.
  [[nodiscard]] Result<void> send_to(const Endpoint& peer, std::string_view bytes, Deadline deadline = {});

 private:
  friend Result<DatagramSocket> detail::bind_datagram_socket(const Endpoint& address, bool is_ipv6_only);
  explicit DatagramSocket(detail::SocketPointer socket) noexcept : SocketHandle(std::move(socket)) {}
};

/// A socket bound to `address`; port 0 takes a free one. It needs no scheduler.
[[nodiscard]] Result<DatagramSocket> bind_datagram(const Endpoint& address);

}  // namespace mt
