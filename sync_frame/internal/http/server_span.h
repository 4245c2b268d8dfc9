#pragma once

// How an HTTP request or a gRPC call joins its caller's trace.

#include <sync_frame/internal/http/http_exchange.h>

namespace mt::detail::frame {

/// Reads the trace's headers into the request's `identity`, and begins its `span` if it is sampled.
void begin_server_span(HttpExchange& exchange) noexcept;

/// Exports the span, with what `outcome` says.
void end_server_span(HttpExchange& exchange) noexcept;

}  // namespace mt::detail::frame
