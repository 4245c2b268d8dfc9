#pragma once

#include <micro_thread/net/socket_handle.h>
#include <micro_thread/net/tls_info.h>

#include <span>

namespace mt {

class Stream;

namespace detail {
class Dialer;
/// The stream must be open.
[[nodiscard]] inline Socket& socket_of(Stream& stream) noexcept;
/// Tells a TLS client of ours to use another connection for its next request. Other peers ignore it.
void ask_to_leave(Stream& stream) noexcept;
/// Says that a BufferedStream will write nothing after its `unsent` bytes, so TLS may close in the same send.
void end_tls_after(Stream& stream, std::size_t unsent) noexcept;
/// At least as much as TLS has taken from the kernel and not given out; 0 if that is nothing.
[[nodiscard]] std::size_t held_tls_input(const Stream& stream) noexcept;
}  // namespace detail

/// A TCP or Unix stream connection. Writing to a dead peer is an error, never a signal.
class Stream : public SocketHandle {
 public:
  /// A closed stream.
  Stream() noexcept = default;

  /// Takes over a connected socket. On failure the descriptor stays the caller's.
  [[nodiscard]] static Result<Stream> adopt(int fd);

  /// Closes what it had, and connects to `peer`. Another micro-thread may end the attempt with `close`.
  /// A TCP connection has keepalive, and fails once the peer has acknowledged nothing for 20 s.
  [[nodiscard]] Result<void> connect(const Endpoint& peer, Deadline deadline = {});

  /// Reads at least one byte into `into`, which must not be empty. 0 means that the peer will send no more.
  /// Under TLS, an end that the peer did not announce is the error `tls::Code::cut_short`.
  [[nodiscard]] Result<std::size_t> read_some(std::span<char> into, Deadline deadline = {});

  /// Writes as much as the kernel takes in one go.
  [[nodiscard]] Result<std::size_t> write_some(std::string_view bytes, Deadline deadline = {});
  /// On failure, `may_have_been_sent()` says whether any of `bytes` left.
  [[nodiscard]] Result<void> write_all(std::string_view bytes, Deadline deadline = {});

  /// Tells the peer that nothing more will come. Reading goes on.
  [[nodiscard]] Result<void> shutdown_write();

  /// Empty if closed.
  [[nodiscard]] Endpoint peer() const noexcept;

  /// Null unless a TLS handshake has succeeded on it.
  [[nodiscard]] std::shared_ptr<const TlsInfo> tls() const noexcept;

 private:
  friend class BufferedStream;
  friend class FrameReader;
  friend class Listener;
  friend class detail::Dialer;
  friend std::size_t detail::held_tls_input(const Stream& stream) noexcept;
  friend detail::Socket& detail::socket_of(Stream& stream) noexcept;
  explicit Stream(detail::SocketPointer socket) noexcept : SocketHandle(std::move(socket)) {}
};

inline detail::Socket& detail::socket_of(Stream& stream) noexcept { return *stream.socket_; }

/// A new stream, connected to `peer`.
[[nodiscard]] Result<Stream> connect(const Endpoint& peer, Deadline deadline = {});

}  // namespace mt
