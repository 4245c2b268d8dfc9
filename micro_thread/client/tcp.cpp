#include <micro_thread/client/tcp.h>

#include <micro_thread/client/internal/exchange.h>
#include <micro_thread/client/internal/lease.h>
#include <micro_thread/net/internal/socket_ops.h>

namespace mt {
namespace {

using detail::Lane;
using detail::Lease;

/// Runs `attempt`, and once more on a new connection if a pooled one was dead and that is safe.
/// `fruitless` says whether the first try brought nothing back.
template <class Attempt, class Fruitless>
auto on_live_connection(Lease& lease, Deadline deadline, const TcpOptions& options, Attempt attempt,
                        Fruitless fruitless) -> decltype(attempt()) {
  if (auto acquired = lease.acquire(options.pooled, deadline); !acquired) return acquired.error();
  auto result = attempt();
  if (result) return result;

  const Error first = result.error();
  const bool was_dead = first == std::errc::connection_reset || first == std::errc::broken_pipe;
  if (!lease.reused() || !was_dead || !fruitless() || (first.may_have_been_sent() && !options.idempotent))
    return result;
  if (auto opened = lease.reconnect(deadline); !opened)
    return opened.error().with_sent(first.may_have_been_sent());
  result = attempt();
  if (!result && first.may_have_been_sent()) return result.error().with_sent();
  return result;
}

}  // namespace

Result<std::size_t> detail::tcp_exchange(const Endpoint& peer, std::string_view request,
                                         const Framing& framing, FrameBuffer& reply, Deadline deadline,
                                         const TcpOptions& options) {
  Lease lease(peer, Lane::exchange);
  const auto attempt = [&]() -> Result<std::size_t> {
    Peer* pooled = lease.pooled_peer();
    if (pooled != nullptr) reply.expect(pooled->last_reply_size);
    Result<std::size_t> length = write_and_read_frame(lease.socket(), request, reply, framing, deadline);
    if (!length) return length;
    if (pooled != nullptr) pooled->last_reply_size = *length;
    if (*length == reply.pending().size()) lease.keep();
    return length;
  };
  return on_live_connection(lease, deadline, options, attempt, [&] { return reply.pending().empty(); });
}

Result<Buffer> tcp_sendrcv(const Endpoint& peer, std::string_view request, const Framing& framing,
                           Deadline deadline, const TcpOptions& options) {
  detail::FrameBuffer reply;
  const Result<std::size_t> length = detail::tcp_exchange(peer, request, framing, reply, deadline, options);
  if (!length) return length.error();
  return std::move(reply).take(*length);
}

Result<void> tcp_send(const Endpoint& peer, std::string_view request, Deadline deadline,
                      const TcpOptions& options) {
  Lease lease(peer, Lane::send_only);
  const auto attempt = [&] {
    Result<void> sent = detail::write_all(lease.socket(), request, deadline);
    if (sent) lease.keep();
    return sent;
  };
  return on_live_connection(lease, deadline, options, attempt, [] { return true; });
}

}  // namespace mt
