#pragma once

// The names and attributes that OpenTelemetry's semantic conventions give to each kind of span.

#include <micro_thread/net/endpoint.h>
#include <micro_thread/span/detail/span_record.h>

namespace mt::detail {

/// The other end of the connection.
void describe_peer(SpanRecord& span, const Endpoint& peer);
/// The server that a client calls. `host` is the name that gave the address, if one did.
void describe_server(SpanRecord& span, const Endpoint& address, std::string_view host = {});

/// `status` is zero if there was no response.
void describe_http(SpanRecord& span, std::string_view method, int status);
/// `path` is such as "/shop.Catalog/Get", or empty for a method that does not exist.
void describe_grpc(SpanRecord& span, std::string_view path, int code);
void describe_database(SpanRecord& span, std::string_view system, std::string_view operation);

}  // namespace mt::detail
