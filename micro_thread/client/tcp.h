#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/net/endpoint.h>
#include <micro_thread/net/framing.h>
#include <micro_thread/net/tls_connector.h>

namespace mt {

/// The options of one `tcp_sendrcv` or `tcp_send`.
struct TcpOptions {
  /// False opens a connection for this call alone.
  bool pooled = true;
  /// The peer may safely get the request twice. If a pooled connection turns out to be dead before any of
  /// the reply has come, the call is then repeated once on a new one.
  bool idempotent = false;
  /// A `tls::Client` that outlives the call; null or empty means plain TCP.
  const TlsConnector* tls = nullptr;
  /// The name that the peer's certificate must have. Empty means its IP address.
  std::string_view host{};
};

/// Sends `request` as it is to a TCP or Unix stream `peer`, and returns the reply's frame. One deadline spans
/// the wait for a pooled connection, the connect, the send and the receive.
///
/// The connection is only used again after a whole exchange with no surplus bytes, so no caller gets
/// another's reply. On failure, `may_have_been_sent()` says whether the peer may have got the request.
[[nodiscard]] Result<Buffer> tcp_sendrcv(const Endpoint& peer, std::string_view request,
                                         const Framing& framing, Deadline deadline = {},
                                         const TcpOptions& options = {});

/// Sends `request` and waits for no reply. Success means that the kernel took it, not that it arrived.
/// Its connections never serve `tcp_sendrcv`, and whatever the peer sends on them is thrown away. With
/// TLS it may wait up to a second: unpooled for the peer to close, else for it to accept our certificate.
[[nodiscard]] Result<void> tcp_send(const Endpoint& peer, std::string_view request, Deadline deadline = {},
                                    const TcpOptions& options = {});

}  // namespace mt
