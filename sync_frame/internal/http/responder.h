#pragma once

// Sends a handler's response.

#include <sync_frame/internal/http/route_exchange.h>

namespace mt::detail::frame {

/// The head, and the body unless it is streamed. It never parks.
[[nodiscard]] Result<void> send_head(RouteExchange& exchange, HttpResponse& response);

/// Runs the response's `stream`, after `send_head`.
[[nodiscard]] Result<void> send_stream(RouteExchange& exchange, const HttpResponse& response);

}  // namespace mt::detail::frame
