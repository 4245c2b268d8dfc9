#include <sync_frame/internal/http/server_span.h>

#include <micro_thread/http/detail/text.h>
#include <micro_thread/span/detail/conventions.h>
#include <micro_thread/span/detail/trace_headers.h>

namespace mt::detail::frame {
namespace {

/// Every request's headers come here, so it looks at the size first.
[[gnu::always_inline]] inline bool is_header(const std::string& name, std::string_view wanted) noexcept {
  return name.size() == wanted.size() &&
         (std::string_view(name) == wanted ||
          (http::to_lower(name[0]) == wanted[0] && http::equal_in_any_case(name, wanted)));
}

/// A list may be split over several headers.
void keep_list(HttpExchange& exchange, std::string_view wanted, std::size_t longest) {
  std::string joined;
  for (const auto& [name, value] : exchange.request.headers) {
    if (is_header(name, wanted) && !value.empty() && joined.size() <= longest)
      joined.append(joined.empty() ? "" : ",").append(value);
  }
  if (const std::string_view list = members_to_pass(joined, longest); !list.empty())
    exchange.identity = exchange.identity.with(wanted, list).value();
}

[[gnu::noinline]] void describe_arrival(SpanRecord& span, const HttpExchange& exchange) {
  span.start = std::min(span.start, exchange.arrival == TimePoint() ? span.start : exchange.arrival);
  describe_peer(span, exchange.channel->peer(exchange));
  if (const auto agent = exchange.request.header("user-agent")) span.set("user_agent.original", *agent);
}

}  // namespace

void begin_server_span(HttpExchange& exchange) noexcept try {
  const std::string* parent = nullptr;
  unsigned parents = 0;
  bool has_lists = false;
  for (const auto& [name, value] : exchange.request.headers) {
    if (is_header(name, traceparent_name)) {
      parent = &value;
      ++parents;
    } else if (is_header(name, tracestate_name) || is_header(name, baggage_name)) {
      has_lists = true;
    }
  }
  // Of two, nobody can tell which is the parent.
  if (parents == 1 && Tracing::passes_trace.load(std::memory_order_relaxed))
    RequestContextAccess::edit(exchange.identity).trace = parse_traceparent(*parent);
  const bool has_parent = RequestContextAccess::data(exchange.identity).trace.span != 0;
  if (has_lists) {
    if (has_parent) keep_list(exchange, tracestate_name, longest_tracestate);
    if (Tracing::passes_baggage.load(std::memory_order_relaxed))
      keep_list(exchange, baggage_name, longest_baggage);
  }
  // With no exporter, a caller's trace passes through as it is. A broken one is replaced all the same.
  if (!Tracing::is_on() && (has_parent || parents == 0)) return;
  SpanPointer span = enter_span(exchange.identity, SpanRecord::Kind::server);
  if (!span) return;
  exchange.span = std::move(span);
  describe_arrival(*exchange.span, exchange);
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the request matters more than its trace
}

void end_server_span(HttpExchange& exchange) noexcept {
  end_span(std::move(exchange.span), [&](SpanRecord& span) {
    const HttpRequest& request = exchange.request;
    if (exchange.was_shed) span.set_value("mt.shed", true);
    if (exchange.outcome.grpc_code) return describe_grpc(span, request.route, *exchange.outcome.grpc_code);
    describe_http(span, request.method, exchange.outcome.status);
    if (exchange.outcome.cut_short) span.fail("cut_short", "the response's body was not finished");
    span.set("url.scheme", exchange.channel->tls ? "https" : "http");
    span.set("url.path", request.path());  // The query may hold a secret.
    if (request.route.empty()) return;
    span.set("http.route", request.route);
    span.name.append(" ").append(request.route);
  });
}

}  // namespace mt::detail::frame
