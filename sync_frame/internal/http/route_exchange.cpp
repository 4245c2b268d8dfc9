#include <sync_frame/internal/http/route_exchange.h>

#include <micro_thread/sched/current.h>
#include <micro_thread/sched/task.h>
#include <sync_frame/internal/http/chain.h>
#include <sync_frame/internal/http/responder.h>
#include <sync_frame/internal/serve/serve_context.h>

namespace mt::detail::frame {
namespace {

constexpr int client_left_status = 499;

Result<void> respond(RouteExchange& exchange) {
  const HttpRoute* route = exchange.match.route;
  if (route != nullptr && route->options.cancel_on_disconnect) exchange.cancel_at_peer_close();
  Result<HttpResponse> response = Chain::run(exchange);
  if (!response) return response.error();
  Result<void> sent = send_head(exchange, *response);
  if (!sent || !response->stream || !exchange.form.has_body(*response)) return sent;
  return send_stream(exchange, *response);
}

// A deadline that moves cannot bind the handler's waits, as its children and its scopes keep copies.
Result<void> respond_under_watch(RouteExchange& exchange) {
  const auto watch = [&exchange, &handler = running_micro_thread()] {
    const Duration period = exchange.channel->context->config->timeouts.request;
    while (!exchange.deadline.passed()) {
      if (!sleep_until(std::min(exchange.deadline, Deadline(period)))) return;
    }
    exchange.is_overdue = true;
    cancel_micro_thread(handler);
  };
  replace_deadline(Deadline::never());
  const Result<Task<>> watching = spawn(watch, {.name = "deadline"});
  return watching ? respond(exchange) : watching.error();
}

/// What to make of an Error that the frame or the client brought about. Nothing if it is the handler's own.
std::optional<Result<void>> reinterpret(RouteExchange& exchange, const Error& why) {
  if (exchange.is_overdue && why == Errc::cancelled) return Error(Errc::timed_out, "serve an upload");
  const bool has_begun = exchange.replies != Exchange::Replies::none;
  const bool has_left = exchange.to_cancel != nullptr && exchange.channel->peer_closed(exchange) &&
                        (why == Errc::cancelled || why == Errc::closed);
  if (!has_left && !(has_begun && why.code().category() == status_category())) return std::nullopt;
  if (!has_begun) exchange.outcome.status = client_left_status;
  exchange.channel->close_after(exchange);
  return Result<void>();
}

}  // namespace

void RouteExchange::find_route(const Router& router) {
  router.find(request, match);
  route = match.index;
  if (match.route == nullptr) return;
  timeout = match.route->options.timeout;
  concurrency = match.route->options.max_in_flight.value_or(SIZE_MAX);
}

std::shared_ptr<IncomingBody> RouteExchange::expect_body(std::uint64_t default_limit,
                                                         std::optional<std::uint64_t> length,
                                                         bool awaits_continue) {
  const bool starts_now = streams_its_body() || Chain::starts_at_head(match);
  const IncomingBody::Terms terms{
      .limit = match.route != nullptr ? match.route->options.max_body.value_or(default_limit) : default_limit,
      .length = length,
      .awaits_continue = awaits_continue,
      .is_streamed = streams_its_body()};
  auto coming = std::make_shared<IncomingBody>(
      *this, terms, starts_now ? IncomingBody::Want::nothing_yet : IncomingBody::Want::all);
  if (starts_now) incoming = coming;
  if (streams_its_body()) request.stream = mt::http::BodyReader(coming);
  return coming;
}

void RouteExchange::take_body(IncomingBody& whole) noexcept {
  request.body = whole.take();
  size += request.body.size();
  memory += request.body.capacity();
}

std::string RouteExchange::describe() const {
  if (response_has_own_timeout || has_moving_deadline()) return "";
  return request.route.empty() ? "request" : fmt::format("request for {} {}", request.method, request.route);
}

Result<void> RouteExchange::serve() try {
  Result<void> done = has_moving_deadline() ? respond_under_watch(*this) : respond(*this);
  if (!done) done = reinterpret(*this, done.error()).value_or(done);
  return done;
} catch (const BadResult& thrown) {
  if (auto done = reinterpret(*this, thrown.error())) return *done;
  throw;
}

bool RouteExchange::refuse(const Error& why) {
  HttpResponse response = status_response(was_shed ? 503 : why == std::errc::timed_out ? 504 : 500);
  if (was_shed && why == Errc::closed && stream != nullptr) response.status = client_left_status;
  return send_head(*this, response).has_value();
}

Result<HttpResponse> RouteExchange::run_handler() {
  if (incoming && match.route != nullptr) {
    if (incoming->failure()) return *incoming->failure();
    if (auto read = streams_its_body() ? Result<void>() : read_body(); !read) return read.error();
  }
  if (!match.middleware.empty()) context = RequestContext::current();
  return match.respond(request);
}

Result<void> RouteExchange::read_body() {
  if (streams_its_body())
    return Error(std::errc::invalid_argument, "read the body").with_reason("the route sets stream_body");
  return incoming ? incoming->read_all(request.body) : Result<void>();
}

}  // namespace mt::detail::frame
