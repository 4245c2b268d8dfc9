#include <sync_frame/internal/serve/admission.h>

#include <sync_frame/internal/serve/protocol.h>

#include <micro_thread/sched/detail/supervise.h>

namespace mt::detail::frame {

Admission::Admission(const WorkerCounters& counters, bool is_scraped)
    : counters_(counters.requests), worker_(counters.worker), workers_(counters.memory.size()) {
  routes_.reserve(counters.routes.size());
  for (RouteCounters& route : counters.routes) routes_.push_back({route});
  if (is_scraped)
    latency_.emplace("mt_request_duration_seconds",
                     "From its arrival to its end, for a request whose handler ran",
                     Labels{{"worker", fmt::to_string(worker_)}});
}

void Admission::configure(const Config& config) noexcept {
  most_requests_ = config.limits.requests;
  request_timeout_ = config.timeouts.request;
  for (Route& route : routes_) route.handlers.latency_target = config.limits.latency;
}

bool Admission::enter(Exchange& exchange) noexcept {
  Tally& of_route = route_of(exchange).counters.in_flight;
  counters_.requests.add();
  counters_.in_flight.add();
  of_route.add();
  exchange.id = (counters_.requests.get() - 1) * workers_ + worker_ + 1;
  const Duration timeout = exchange.timeout.value_or(request_timeout_);
  exchange.deadline =
      saturating_add(exchange.arrival, std::clamp(exchange.time_left, Duration::zero(), timeout));
  return has_place(of_route.get());
}

bool Admission::has_place(std::size_t of_route) const noexcept {
  const std::size_t total = counters_.in_flight.get() - deferred_;
  // A quarter more is kept for routes that have few: each may take half of what is left of that.
  return total <= most_requests_ || total + of_route <= most_requests_ + (most_requests_ / 4) + 2;
}

void Admission::stop_measuring(Exchange& exchange) noexcept {
  if (exchange.turn) route_of(exchange).handlers.withdraw(*exchange.turn);
  exchange.turn.reset();
}

void Admission::begin_waiting_for_client(Exchange& exchange) noexcept {
  stop_measuring(exchange);
  ++deferred_;
  --route_of(exchange).running;
}

bool Admission::end_waiting_for_client(Exchange& exchange) noexcept {
  --deferred_;
  Route& route = route_of(exchange);
  return route.running++ < exchange.concurrency && has_place(route.counters.in_flight.get());
}

void Admission::count_shed(Exchange& exchange) noexcept {
  exchange.was_shed = true;
  counters_.shed.add();
  route_of(exchange).counters.shed.add();
}

void Admission::leave(Exchange& exchange) noexcept {
  counters_.in_flight.add(-1);
  route_of(exchange).counters.in_flight.add(-1);
  if (!latency_ || exchange.state != Exchange::State::started) return;
  const Duration lasted = now() - exchange.arrival;
  latency_->record(lasted);
  if (!exchange.channel->protocol.is_http()) route_of(exchange).counters.http.record(lasted);
}

void Admission::publish_limits() noexcept {
  const TimePoint time = now();
  for (Route& route : routes_) route.counters.limit.set(route.handlers.limit(time).value_or(0));
}

bool missed_deadline(const Exchange& exchange, const Error* why, TimePoint time) noexcept {
  constexpr std::array<std::string_view, 5> patient_steps{"wait for an event", "wait for a condition",
                                                          "receive", "wait for the client to read",
                                                          "wait for the client to close"};
  if (time < exchange.deadline.time()) return false;
  if (why != nullptr && exchange.replies != Exchange::Replies::none) return false;
  return std::ranges::find(patient_steps, why != nullptr ? why->step() : latest_wait()) ==
         patient_steps.end();
}

}  // namespace mt::detail::frame
