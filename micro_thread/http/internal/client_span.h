#pragma once

#include <micro_thread/http/internal/call.h>
#include <micro_thread/http/internal/url.h>
#include <micro_thread/span/detail/conventions.h>

namespace mt::detail::http {

/// `status` is zero if no response came. The query is left out, as it may hold a secret.
inline void describe_request(SpanRecord& span, const Call& call, const Origin& origin, int status) {
  describe_http(span, call.method, status);
  span.set("url.full",
           origin.text().append(call.base_path).append(call.target.substr(0, call.target.find('?'))));
  span.set("server.address", origin.host);
  span.set("server.port", origin.port);
}

}  // namespace mt::detail::http
