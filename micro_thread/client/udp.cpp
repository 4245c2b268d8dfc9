#include <micro_thread/client/udp.h>

#include <micro_thread/client/internal/exchange.h>
#include <micro_thread/client/internal/lease.h>

namespace mt {
namespace {

using detail::IoCall;
using detail::Lease;

constexpr std::size_t largest_datagram = std::size_t{64} * 1024;

bool anything(std::string_view /*datagram*/) { return true; }

// The socket is connected, so the kernel drops what anyone but the peer sends.
Result<std::size_t> exchange(Lease& lease, std::string_view request, ReplyMatcher matches,
                             std::span<char> reply, Deadline deadline) {
  detail::Socket& socket = lease.socket();
  IoCall send(IoCall::Kind::send, request.data(), request.size());
  IoCall receive(IoCall::Kind::recv, reply.data(), reply.size(), MSG_TRUNC);
  send.then = &receive;
  if (auto sent = socket.perform(send, deadline); !sent) return sent;
  for (;; receive.result = -EAGAIN) {
    Result<std::size_t> size = receive.done() ? socket.result_of(receive) : socket.perform(receive, deadline);
    if (!size) return size.error().with_sent();
    if (!matches({reply.data(), std::min(*size, reply.size())})) continue;
    if (*size > reply.size())
      return socket.error(Errc::too_large, "recv").with_limit(reply.size()).with_sent();
    // The next call's reply makes a new edge, and whatever is queued ahead of it is read and dropped then.
    socket.assume_no_input();
    lease.keep();
    return size;
  }
}

Result<Buffer> call(const Endpoint& peer, std::string_view request, ReplyMatcher matches, bool pooled,
                    Deadline deadline) {
  Lease lease(peer, detail::Lane::datagram);
  if (auto acquired = lease.acquire(pooled, deadline); !acquired) return acquired.error();
  Buffer& scratch = lease.connection().scratch;
  scratch.resize(largest_datagram);
  const Result<std::size_t> size =
      exchange(lease, request, matches, {scratch.data(), scratch.size()}, deadline);
  if (!size) return size.error();
  return Buffer(scratch.view().substr(0, *size));
}

}  // namespace

Result<std::size_t> detail::udp_exchange(const Endpoint& peer, std::string_view request,
                                         std::span<char> reply, Deadline deadline) {
  Lease lease(peer, Lane::datagram);
  if (auto acquired = lease.acquire(false, deadline); !acquired) return acquired.error();
  return exchange(lease, request, anything, reply, deadline);
}

Result<Buffer> udp_sendrcv(const Endpoint& peer, std::string_view request, Deadline deadline) {
  return call(peer, request, anything, false, deadline);
}

Result<Buffer> udp_sendrcv(const Endpoint& peer, std::string_view request, ReplyMatcher matches,
                           Deadline deadline) {
  return call(peer, request, matches, true, deadline);
}

}  // namespace mt
