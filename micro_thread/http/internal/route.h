#pragma once

#include <micro_thread/http/client.h>
#include <micro_thread/http/internal/pool.h>
#include <micro_thread/http/internal/url.h>
#include <micro_thread/net/tls_connector.h>

namespace mt::detail::http {

/// How to reach an origin.
struct Route {
  /// The proxy that is sent the requests themselves, if any. For https, a proxy only makes a tunnel.
  [[nodiscard]] const Url* forwarding_proxy() const noexcept {
    return proxy && !origin.is_tls ? &*proxy : nullptr;
  }
  /// Some proxies, such as tinyproxy, close after each response and do not say so. A request that could not
  /// be repeated would then fail, so it gets a connection of its own.
  [[nodiscard]] bool shares_connections(bool is_idempotent) const noexcept {
    return is_idempotent || forwarding_proxy() == nullptr;
  }
  /// What a first connection will speak.
  [[nodiscard]] Pool::Expectation expectation() const noexcept;
  /// Where its connections go.
  [[nodiscard]] const Origin& first_hop() const noexcept { return proxy ? proxy->origin : origin; }

  Origin origin;
  std::optional<Url> proxy;
  TlsConnector tls;  ///< Empty means the defaults, if the origin needs any.
  Duration user_timeout;
  mt::http::Http2 http2;
};

/// Fails if it is https, and the library was built without TLS.
[[nodiscard]] Result<void> check_scheme(const Origin& origin) noexcept;

/// False if the library was built without nghttp2.
[[nodiscard]] bool can_speak_http2() noexcept;

/// Fills an empty lease with a connection to one of `addresses`, the first hop's, that is ready for requests.
/// `step` follows how far it has got. No failure counts as sent.
[[nodiscard]] Result<void> dial(const Route& route, std::span<const Endpoint> addresses, Deadline deadline,
                                Lease& lease, const char*& step);

}  // namespace mt::detail::http
