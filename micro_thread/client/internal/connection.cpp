#include <micro_thread/client/internal/connection.h>

#include <micro_thread/client/internal/connection_pool.h>
#include <micro_thread/net/internal/socket_ops.h>

namespace mt::detail {
namespace {

// A peer that has more than this many reads' worth to say to an idle socket loses the connection.
constexpr int max_discarding_reads = 256;

}  // namespace

Result<std::unique_ptr<Connection>> Connection::open(const Endpoint& peer, Lane lane, Deadline deadline) {
  Result<SocketPointer> opened = open_socket(peer, lane == Lane::datagram ? SOCK_DGRAM : SOCK_STREAM);
  if (!opened) return opened.error();
  Socket& socket = **opened;
  if (lane == Lane::datagram && peer.family() == AF_UNIX) {  // It needs a name to be answered; any will do.
    const sockaddr unnamed{.sa_family = AF_UNIX, .sa_data = {}};
    if (::bind(socket.fd(), &unnamed, sizeof unnamed.sa_family) != 0)
      return socket.error({errno, std::system_category()}, "socket");
  }
  socket.assume_no_input();  // Whatever comes makes an edge, as the socket registers before it connects.
  if (auto connected = connect_socket(socket, deadline); !connected) return connected.error();
  return std::make_unique<Connection>(std::move(*opened), lane);
}

bool Connection::is_clean() noexcept {
  if (!socket->may_have_input()) return true;
  // Closing with unread input sends a reset, which could destroy a send-only request still on its way.
  const bool discards = lane == Lane::send_only || lane == Lane::datagram;
  std::array<char, 1024> bytes;  // NOLINT(*-member-init)
  for (int reads = 0; reads < max_discarding_reads; ++reads) {
    const ssize_t size = ::recv(socket->fd(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) {
      socket->assume_no_input();
      return true;
    }
    if (size <= 0 || !discards) break;
  }
  return false;
}

void Connection::on_idle_input() noexcept {
  if (!is_clean()) peer->pool.discard_idle(*this);
}

}  // namespace mt::detail
