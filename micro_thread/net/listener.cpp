#include <micro_thread/net/listener.h>

#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/net/internal/socket_ops.h>

namespace mt {

Result<Listener> Listener::adopt(int fd) {
  Result<detail::SocketPointer> socket = adopt_socket(fd, SOCK_STREAM);
  if (!socket) return socket.error();
  return Listener(std::move(*socket));
}

Result<Stream> Listener::accept(Deadline deadline) { return take_connection(true, deadline); }

Result<Stream> detail::try_accept(Listener& listener) { return listener.take_connection(false, {}); }

Result<Stream> Listener::take_connection(bool may_wait, Deadline deadline) {
  if (!socket_) return detail::fail_fairly(Error(Errc::closed, "accept"));
  const detail::UserTimeout user_timeout =
      socket_->user_timeout();  // This object may be gone after the wait.
  sockaddr_storage peer{};
  msghdr header{};
  header.msg_name = &peer;
  header.msg_namelen = sizeof peer;
  detail::IoCall call(detail::IoCall::Kind::accept, &header);
  if (!may_wait) {
    call.result = call.make(socket_->fd());
    if (!call.done()) return Error(Errc::empty, "accept");
  }
  const Result<std::size_t> fd = may_wait ? socket_->perform(call, deadline) : socket_->result_of(call);
  if (!fd) return fd.error();
  detail::SocketPointer accepted =
      detail::make_socket(UniqueFd(static_cast<int>(*fd)), SOCK_STREAM,
                          Endpoint(reinterpret_cast<sockaddr*>(&peer), header.msg_namelen));
  accepted->user_timeout() = user_timeout;
  return Stream(std::move(accepted));
}

Result<Listener> listen(const Endpoint& address, const ListenOptions& options) {
  Result<UniqueFd> opened = detail::open_descriptor(address, SOCK_STREAM);
  if (!opened) return opened.error();
  const int fd = opened->get();
  const int on = 1;
  ::setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (options.reuse_port && ::setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &on, sizeof on) != 0) {
    return detail::with_peer(Error::from_errno(errno, "share the port"), address);
  }
  if (options.ipv6_only) ::setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
  if (auto bound = detail::bind_socket(fd, SOCK_STREAM, address); !bound) return bound.error();
  if (::listen(fd, options.backlog) != 0)
    return detail::with_peer(Error::from_errno(errno, "listen"), address);
  detail::SocketPointer socket =
      detail::make_socket(std::move(*opened), SOCK_STREAM, detail::local_address(fd));
  detail::watch_for_dead_peer(*socket, options.user_timeout);
  return Listener(std::move(socket));
}

}  // namespace mt
