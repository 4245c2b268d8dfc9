#include <micro_thread/span/detail/conventions.h>

#include <algorithm>
#include <array>

namespace mt::detail {
namespace {

/// Without a port, brackets or "unix:".
std::string bare_address(const Endpoint& endpoint) {
  const std::string text = endpoint.to_string();
  if (endpoint.family() == AF_UNIX) return text.substr(text.find(':') + 1);
  return text.starts_with('[') ? text.substr(1, text.rfind(']') - 1) : text.substr(0, text.rfind(':'));
}

}  // namespace

void describe_peer(SpanRecord& span, const Endpoint& peer) {
  span.set("network.peer.address", bare_address(peer));
  if (peer.port() != 0) span.set("network.peer.port", peer.port());
}

void describe_server(SpanRecord& span, const Endpoint& address, std::string_view host) {
  describe_peer(span, address);
  span.set("server.address", host.empty() ? bare_address(address) : std::string(host));
  if (address.port() != 0) span.set("server.port", address.port());
}

void describe_http(SpanRecord& span, std::string_view method, int status) {
  constexpr std::array<std::string_view, 9> known{"GET",     "HEAD",    "POST",  "PUT",  "DELETE",
                                                  "CONNECT", "OPTIONS", "TRACE", "PATCH"};
  const bool is_known =
      std::ranges::find(known, method) != known.end();  // Or clients could choose spans' names.
  span.name = is_known ? method : "HTTP";
  span.set("http.request.method", is_known ? method : "_OTHER");
  if (!is_known) span.set("http.request.method_original", method);
  if (status != 0) span.set("http.response.status_code", status);
  if (status >= (span.kind == SpanRecord::Kind::server ? 500 : 400)) span.fail(std::to_string(status));
}

void describe_grpc(SpanRecord& span, std::string_view path, int code) {
  // UNKNOWN, DEADLINE_EXCEEDED, UNIMPLEMENTED, INTERNAL, UNAVAILABLE and DATA_LOSS.
  constexpr std::array servers_faults{2, 4, 12, 13, 14, 15};
  span.name = path.empty() ? "grpc" : path.substr(1);
  span.set("rpc.system", "grpc");
  if (const std::size_t slash = span.name.find('/'); slash != std::string::npos) {
    span.set("rpc.service", span.name.substr(0, slash));
    span.set("rpc.method", span.name.substr(slash + 1));
  }
  span.set("rpc.grpc.status_code", code);
  if (span.kind == SpanRecord::Kind::server &&
      std::ranges::find(servers_faults, code) != servers_faults.end())
    span.fail(std::to_string(code));
}

void describe_database(SpanRecord& span, std::string_view system, std::string_view operation) {
  span.name = operation.empty() ? system : operation;
  span.set("db.system.name", system);
  span.set("db.system",
           system);  // Its name before the conventions' version 1.30, which many tools still read.
  if (!operation.empty()) span.set("db.operation.name", operation);
}

}  // namespace mt::detail
