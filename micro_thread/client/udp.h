#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/base/deadline.h>
#include <micro_thread/base/function_ref.h>
#include <micro_thread/net/endpoint.h>

namespace mt {

/// Says whether a datagram is the reply to this call, usually by its request id.
using ReplyMatcher = FunctionRef<bool(std::string_view datagram)>;

/// Sends `request` to a UDP or Unix datagram `peer`, once, and returns the first datagram that the peer
/// sends back, of up to 64 KiB. Others' datagrams are dropped. Each call has a new socket, so that an
/// earlier call's late reply cannot reach it. UDP may lose either datagram: always give a deadline.
[[nodiscard]] Result<Buffer> udp_sendrcv(const Endpoint& peer, std::string_view request,
                                         Deadline deadline = {});

/// The same, but it drops datagrams until one `matches`. That makes it safe to reuse sockets, which is
/// several times faster.
[[nodiscard]] Result<Buffer> udp_sendrcv(const Endpoint& peer, std::string_view request, ReplyMatcher matches,
                                         Deadline deadline = {});

}  // namespace mt
