#include <sync_frame/internal/http/chain.h>

#include <micro_thread/sched/detail/no_park.h>
#include <micro_thread/sync/request_context.h>
#include <sync_frame/internal/serve/serve_context.h>

namespace mt::detail::frame {

bool Chain::starts_at_head(const Match& match) noexcept {
  return std::ranges::any_of(match.middleware, [](const auto* one) { return one->around_.has_value(); });
}

Result<HttpResponse> Chain::run(HttpExchange& exchange, std::size_t step) try {
  Result<HttpResponse> response = run_step(exchange, step);
  if (!response) response = as_response(response.error());
  return response;
} catch (const BadResult& thrown) {
  Result<HttpResponse> response = as_response(thrown.error());
  if (!response) throw;
  return response;
}

Result<HttpResponse> Chain::run_step(HttpExchange& exchange, std::size_t step) {
  for (const auto& all = exchange.match.middleware; step < all.size(); ++step) {
    if (all[step]->around_) return (*all[step]->around_)(exchange.request, {exchange, step + 1});
  }
  return exchange.run_handler();
}

void Chain::report(HttpExchange& exchange) noexcept {
  ServeContext& context = *exchange.channel->context;
  HttpCounters& counters = context.admission.route_of(exchange).counters.http;
  const std::optional<int> code = exchange.outcome.grpc_code;
  counters.count(code ? HttpCounters::first_grpc_code + *code : exchange.outcome.status);
  if (!context.admission.is_scraped() && exchange.match.middleware.empty()) return;
  exchange.outcome.duration = now() - exchange.arrival;
  if (!exchange.outcome.shed && exchange.state != Exchange::State::finished)
    counters.record(exchange.outcome.duration);
  for (const mt::http::Middleware* middleware : exchange.match.middleware) {
    if (!middleware->after_) continue;
    try {
      const RequestScope scope(exchange.identity);
      const NoPark guard("the function of http::observe");
      (*middleware->after_)(exchange.request, exchange.outcome);
    } catch (...) {
      context.failures.print("an observer threw: {}", exception_text());
    }
  }
}

}  // namespace mt::detail::frame
