#include <micro_thread/net/datagram_socket.h>

#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/net/internal/socket_ops.h>

namespace mt {
namespace {

using detail::IoCall;

msghdr message(const void* address, socklen_t address_size, iovec& bytes) noexcept {
  msghdr header{};
  header.msg_name = const_cast<void*>(address);
  header.msg_namelen = address_size;
  header.msg_iov = &bytes;
  header.msg_iovlen = 1;
  return header;
}

}  // namespace

Result<DatagramSocket> DatagramSocket::adopt(int fd) {
  Result<detail::SocketPointer> socket = adopt_socket(fd, SOCK_DGRAM);
  if (!socket) return socket.error();
  return DatagramSocket(std::move(*socket));
}

Result<Datagram> DatagramSocket::receive(std::span<char> into, Deadline deadline) {
  if (!socket_) return detail::fail_fairly(Error(Errc::closed, "recv"));
  sockaddr_storage sender{};
  iovec bytes{into.data(), into.size()};
  msghdr header = message(&sender, sizeof sender, bytes);
  const Result<std::size_t> size = socket_->perform({IoCall::Kind::recvmsg, &header, 0, MSG_TRUNC}, deadline);
  if (!size) return size.error();
  const Endpoint from(reinterpret_cast<sockaddr*>(&sender), header.msg_namelen);
  if (*size > into.size())
    return detail::with_peer(Error(Errc::too_large, "recv"), from).with_limit(into.size());
  return Datagram{*size, from};
}

Result<void> DatagramSocket::send_to(const Endpoint& peer, std::string_view bytes, Deadline deadline) {
  if (!socket_) return detail::fail_fairly(Error(Errc::closed, "send"));
  iovec payload{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr header = message(peer.data(), peer.size(), payload);
  const Result<std::size_t> sent = socket_->perform({IoCall::Kind::sendmsg, &header}, deadline);
  if (!sent) return detail::with_peer(sent.error(), peer);
  return {};
}

Result<DatagramSocket> bind_datagram(const Endpoint& address) {
  return detail::bind_datagram_socket(address, false);
}

Result<DatagramSocket> detail::bind_datagram_socket(const Endpoint& address, bool is_ipv6_only) {
  Result<UniqueFd> opened = detail::open_descriptor(address, SOCK_DGRAM);
  if (!opened) return opened.error();
  const int fd = opened->get();
  const int on = 1;
  if (is_ipv6_only) ::setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
  if (auto bound = detail::bind_socket(fd, SOCK_DGRAM, address); !bound) return bound.error();
  return DatagramSocket(detail::make_socket(std::move(*opened), SOCK_DGRAM, detail::local_address(fd)));
}

}  // namespace mt
