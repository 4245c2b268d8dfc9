#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/net/detail/socket_pointer.h>
#include <micro_thread/net/endpoint.h>

namespace mt {

/// What Stream, Listener and DatagramSocket share. Each owns its descriptor, and belongs to the first
/// scheduler that waits on it: use and destroy it there. Until then it may move between threads.
///
/// One micro-thread may read while one writes; a second reader or writer gets `Errc::busy`. A call whose
/// deadline is zero tries once.
class SocketHandle {
 public:
  /// Wakes a waiting reader and writer with `Errc::closed`. The destructor does the same.
  void close() noexcept { socket_.reset(); }
  /// Whether it has a socket.
  [[nodiscard]] bool is_open() const noexcept { return socket_ != nullptr; }

  /// For `setsockopt` and the like; -1 if closed. Do not read from it or close it.
  [[nodiscard]] int fd() const noexcept;
  /// Like `close`, but hands the descriptor, still open and non-blocking, to the caller. TLS does
  /// not go with it.
  [[nodiscard]] int release() noexcept;

  /// The address that it is bound to, with the port that the kernel chose; empty if closed.
  [[nodiscard]] Endpoint local() const noexcept;

 protected:
  SocketHandle() noexcept = default;
  explicit SocketHandle(detail::SocketPointer socket) noexcept : socket_(std::move(socket)) {}

  /// Takes `fd` over, if it is a socket of `type`, and makes it non-blocking and close-on-exec.
  static Result<detail::SocketPointer> adopt_socket(int fd, int type);

  detail::SocketPointer socket_;
};

}  // namespace mt
