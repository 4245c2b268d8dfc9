#include <micro_thread/client/internal/dialer.h>

#include <micro_thread/client/internal/lacks_network.h>
#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/net/internal/socket_ops.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sync/event.h>
#include <micro_thread/sync/task_set.h>

namespace mt::detail {
namespace {

std::vector<Endpoint> interleave_families(std::span<const Endpoint> addresses) {
  std::vector<Endpoint> order(addresses.begin(), addresses.end());
  for (auto place = order.begin() + 1; place != order.end(); ++place) {
    const auto other = std::find_if(
        place, order.end(), [&](const Endpoint& next) { return next.family() != place[-1].family(); });
    if (other == order.end()) break;
    std::rotate(place, other, other + 1);
  }
  return order;
}

Result<SocketPointer> finish_connecting(SocketPointer socket, Deadline deadline) {
  socket->assume_no_input();  // Whatever comes makes an edge, as the socket registers before it connects.
  if (auto connected = connect_socket(*socket, deadline); !connected) return connected.error();
  return socket;
}

}  // namespace

Result<SocketPointer> Dialer::dial_datagrams(const Endpoint& peer, Deadline deadline) {
  Result<SocketPointer> opened = open_socket(peer, SOCK_DGRAM);
  if (!opened) return opened;
  if (peer.family() == AF_UNIX) {  // It needs a name to be answered; any will do.
    const sockaddr unnamed{.sa_family = AF_UNIX, .sa_data = {}};
    if (::bind((*opened)->fd(), &unnamed, sizeof unnamed.sa_family) != 0)
      return (*opened)->error({errno, std::system_category()}, "socket");
  }
  return finish_connecting(std::move(*opened), deadline);
}

Result<SocketPointer> Dialer::connect_one(const Endpoint& address, Deadline deadline) const {
  Result<SocketPointer> opened = open_socket(address, SOCK_STREAM);
  if (!opened) return opened;
  watch_for_dead_peer(**opened, options_.user_timeout);
  return finish_connecting(std::move(*opened), deadline);
}

Result<SocketPointer> Dialer::race(std::span<const Endpoint> addresses, Deadline deadline) const {
  const std::vector<Endpoint> order = interleave_families(addresses);
  deadline = std::min(deadline, current_deadline());
  SocketPointer winner;
  std::optional<Error> failure;
  std::size_t ended = 0;
  Event attempt_ended;
  const auto attempt = [&](const Endpoint& address) {
    try {
      Result<SocketPointer> connected = connect_one(address, deadline);
      if (connected && !winner) winner = std::move(*connected);
      if (!connected && (!failure || lacks_network(*failure))) failure = connected.error();
    } catch (const std::bad_alloc&) {
      failure = Error(std::errc::not_enough_memory, "connect");
    }
    ++ended;
    attempt_ended.set();
  };

  TaskSet attempts;  // Last, so that the losers end before what they use.
  for (std::size_t begun = 0; !winner && ended < order.size(); attempt_ended.reset()) {
    if (begun < order.size()) {
      if (auto spawned = attempts.spawn([&, begun] { attempt(order[begun]); }, {.name = "dial"}); !spawned)
        return spawned.error();
      ++begun;
    }
    const Deadline next = begun < order.size() ? Deadline(options_.attempt_delay) : Deadline::never();
    const Result<void> waited = attempt_ended.wait(std::min(next, deadline));
    if (!waited && !winner && (waited.error() != Errc::timed_out || deadline.passed()))
      return with_peer(waited.error().with_step("connect"), order.front());
  }
  if (!winner) return *failure;
  return winner;
}

Result<void> Dialer::shake_hands(Stream& stream, Deadline deadline) const try {
  const DeadlineScope bound(deadline);
  return options_.handshake(stream, options_.host);
} catch (const BadResult& failure) {
  return failure.error();
} catch (...) {  // Its text is left out, as that may quote a secret.
  return Error(Errc::threw, "handshake").with_reason("the handshake threw");
}

Result<void> Dialer::start_tls(Stream& stream, Deadline deadline) const {
  return options_.tls.handshake_offering(options_.alpn, stream, options_.host, deadline);
}

Result<Stream> Dialer::dial(std::span<const Endpoint> addresses, Deadline deadline) const {
  if (addresses.empty()) return Error(Errc::bad_address, "connect").with_reason("there is no address");
  Result<SocketPointer> socket =
      addresses.size() == 1 ? connect_one(addresses.front(), deadline) : race(addresses, deadline);
  if (!socket) return socket.error();
  Stream stream(std::move(*socket));
  if (options_.tls) {
    if (auto secured = start_tls(stream, deadline); !secured) return secured.error();
  }
  if (!options_.handshake) return stream;
  const Endpoint peer = stream.peer();
  if (auto shaken = shake_hands(stream, deadline); !shaken)
    return with_peer(shaken.error().with_step("handshake").with_sent(false), peer);
  return stream;
}

Result<SocketPointer> Dialer::dial_socket(std::span<const Endpoint> addresses, Deadline deadline) const {
  Result<Stream> stream = dial(addresses, deadline);
  if (!stream) return stream.error();
  return std::move(stream->socket_);
}

}  // namespace mt::detail
