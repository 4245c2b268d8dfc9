#include <micro_thread/http/internal/http2/request_fields.h>

#include <micro_thread/http/internal/request_head.h>
#include <micro_thread/http/internal/route.h>

#include <charconv>

namespace mt::detail::http {
namespace {

// In HPACK's table, a secret could be guessed from the sizes of other requests on the connection.
constexpr std::array<std::string_view, 3> secret_headers{"authorization", "cookie", "x-api-key"};

void add_header(http2::FieldList& list, std::string_view name, std::string_view value) {
  for (const std::string_view secret : secret_headers) {
    if (equal_in_any_case(name, secret)) return list.add_unique_value(secret, value);
  }
  list.add(name, value);
}

}  // namespace

RequestFields::RequestFields(const Call& call, const Route& route) {
  std::string_view authority = route.origin.authority;
  for_each_header(call, [&](std::string_view name, std::string_view value) {
    if (equal_in_any_case(name, "host")) authority = trim(value);
  });
  list_.add_value(":method", call.method);
  list_.add_constant(":scheme", route.origin.is_tls ? "https" : "http");
  list_.add_value(":authority", authority);
  list_.add_value(":path",
                  call.base_path.empty() ? call.target : path_.append(call.base_path).append(call.target));
  for_each_header(call, [&](std::string_view name, std::string_view value) {
    if (is_replaced(trace_, name, value)) return;
    const bool accepts_trailers = equal_in_any_case(name, "te") && trim(value) == "trailers";
    if (!equal_in_any_case(name, "host") && !equal_in_any_case(name, "content-length") &&
        (accepts_trailers || !http2::is_connection_field(name)))
      add_header(list_, name, trim(value));
  });
  for_each_trace_header(call, trace_, [&](std::string_view name, std::string_view value) {
    list_.add_unique_value(name, value);
  });
  if (call.asks_for_gzip) list_.add_constant("accept-encoding", "gzip");
  if (states_its_length(call)) {
    list_.add_value("content-length",
                    {length_.begin(), std::to_chars(length_.begin(), length_.end(), *call.length).ptr});
  }
}

}  // namespace mt::detail::http
