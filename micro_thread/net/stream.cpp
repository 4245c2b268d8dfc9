#include <micro_thread/net/stream.h>

#include <micro_thread/net/internal/socket_ops.h>
#include <micro_thread/net/internal/tls/filter.h>
#include <micro_thread/net/tls_error.h>

namespace mt {

using detail::IoCall;

namespace {

[[gnu::noinline]] Result<std::size_t> read_filtered(detail::Socket& socket, std::span<char> into,
                                                    Deadline deadline) {
  detail::Socket::Claim claim(socket, false);
  if (claim.refusal()) return detail::fail_fairly(socket.error(claim.refusal(), "recv"));
  Result<std::size_t> size = socket.filter()->read(claim, into, deadline);
  if (size && *size == 0 && socket.was_cut_short()) return socket.error(tls::Code::cut_short, "recv");
  return size;
}

[[gnu::noinline]] Result<std::size_t> write_filtered(detail::Socket& socket, std::string_view bytes,
                                                     Deadline deadline) {
  const detail::Socket::Claim claim(socket, true);
  if (claim.refusal()) return detail::fail_fairly(socket.error(claim.refusal(), "send"));
  return socket.filter()->write_some(bytes, deadline);
}

}  // namespace

Result<Stream> Stream::adopt(int fd) {
  Result<detail::SocketPointer> socket = adopt_socket(fd, SOCK_STREAM);
  if (!socket) return socket.error();
  return Stream(std::move(*socket));
}

Result<void> Stream::connect(const Endpoint& peer, Deadline deadline) {
  close();
  Result<detail::SocketPointer> opened = detail::open_socket(peer, SOCK_STREAM);
  if (!opened) return detail::fail_fairly(opened.error());
  socket_ = std::move(*opened);
  detail::watch_for_dead_peer(*socket_, detail::default_user_timeout);
  Result<void> connected = detail::connect_socket(*socket_, deadline);
  // After `closed`, this object may be gone or connecting anew.
  if (connected || connected.error() == Errc::closed) return connected;
  close();
  return detail::fail_fairly(connected.error());
}

Result<std::size_t> Stream::read_some(std::span<char> into, Deadline deadline) {
  if (!socket_) return detail::fail_fairly(Error(Errc::closed, "recv"));
  if (into.empty()) return Error::from_errno(EINVAL, "recv").with_reason("the buffer is empty");
  if (socket_->filter() != nullptr) return read_filtered(*socket_, into, deadline);
  return socket_->perform({IoCall::Kind::recv, into.data(), into.size()}, deadline);
}

Result<std::size_t> Stream::write_some(std::string_view bytes, Deadline deadline) {
  if (!socket_) return detail::fail_fairly(Error(Errc::closed, "send"));
  if (socket_->filter() != nullptr) return write_filtered(*socket_, bytes, deadline);
  return socket_->perform({IoCall::Kind::send, bytes.data(), bytes.size()}, deadline);
}

Result<void> Stream::write_all(std::string_view bytes, Deadline deadline) {
  if (!socket_) return detail::fail_fairly(Error(Errc::closed, "send"));
  return detail::write_all(*socket_, bytes, deadline);
}

Result<void> Stream::shutdown_write() {
  if (!socket_) return detail::fail_fairly(Error(Errc::closed, "shutdown"));
  // As the writer, so that it cannot overtake a write that waits for the end of the round.
  const detail::Socket::Claim claim(*socket_, true);
  if (claim.refusal()) return socket_->error(claim.refusal(), "shutdown");
  if (socket_->filter() != nullptr) {
    const std::error_code code = socket_->filter()->shut_output();
    return code ? socket_->error(code, "shutdown") : Result<void>();
  }
  if (::shutdown(fd(), SHUT_WR) != 0) return socket_->error({errno, std::system_category()}, "shutdown");
  return {};
}

Endpoint Stream::peer() const noexcept { return socket_ ? socket_->name() : Endpoint(); }

std::shared_ptr<const TlsInfo> Stream::tls() const noexcept {
  return socket_ && socket_->filter() != nullptr ? socket_->filter()->info() : nullptr;
}

void detail::ask_to_leave(Stream& stream) noexcept {
  if (stream.tls()) socket_of(stream).filter()->ask_to_leave();
}

void detail::end_tls_after(Stream& stream, std::size_t unsent) noexcept {
  if (stream.tls()) socket_of(stream).filter()->last_write = unsent;
}

std::size_t detail::held_tls_input(const Stream& stream) noexcept {
  return stream.socket_ && stream.socket_->filter() != nullptr ? stream.socket_->filter()->held_input() : 0;
}

Result<Stream> connect(const Endpoint& peer, Deadline deadline) {
  Stream stream;
  if (auto connected = stream.connect(peer, deadline); !connected) return connected.error();
  return stream;
}

}  // namespace mt
