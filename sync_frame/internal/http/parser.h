#pragma once

#include <sync_frame/internal/http/http1_exchange.h>
#include <sync_frame/internal/serve/protocol.h>

namespace mt::detail::frame {

struct HttpLimits {
  std::size_t body;
  std::size_t headers;
  bool has_http2 = false;
};

/// Gives Http1Exchanges, each with its route. Those that it answers by itself, such as malformed requests and
/// a `100 Continue`, are already `finished`.
[[nodiscard]] std::unique_ptr<Parser> http_parser(const Router& router, const HttpLimits& limits);

}  // namespace mt::detail::frame
