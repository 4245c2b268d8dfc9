#pragma once

// OTLP's messages. They are written without protobuf, so that a server with no gRPC need not link it.

#include <micro_thread/http/fields.h>
#include <micro_thread/span/detail/span_record.h>

namespace mt::detail::trace {

/// A span that ends now, as one of a ScopeSpans's `spans`.
[[nodiscard]] std::string encode_span(const SpanRecord& span);

/// An ExportTraceServiceRequest. `spans` is any number of the above, joined.
[[nodiscard]] std::string encode_request(const HttpFields& resource, std::string_view spans);

}  // namespace mt::detail::trace
