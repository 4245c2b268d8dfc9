#include <sync_frame/internal/serve/dispatcher.h>

#include <micro_thread/diag/time_split.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sync/request_context.h>
#include <sync_frame/internal/serve/protocol.h>

namespace mt::detail::frame {
namespace {

constexpr Duration batch_time = std::chrono::milliseconds(1);
constexpr std::size_t largest_batch = 256;
constexpr const char* admitting = "admit a request";

void add_time_split(SpanRecord& span, const TimeReport& report) {
  for (const auto& [key, part] : {std::pair{"mt.time.running", report.running},
                                  {"mt.time.queued", report.ready},
                                  {"mt.time.pool", report.pool},
                                  {"mt.time.backend", report.backend},
                                  {"mt.time.other", report.other}})
    span.set_value(key, std::chrono::duration<double>(part).count());
  if (!report.longest_wait.empty()) span.set("mt.time.longest_wait", report.longest_wait);
  if (!report.last_branch.empty()) span.set("mt.time.last_branch", report.last_branch);
}

}  // namespace

void Dispatcher::run() {
  while (check_interrupted()) {
    HookList<DispatcherTask, DispatcherTask> due;
    due.swap(context_.ready.tasks);
    while (!due.empty()) {
      DispatcherTask& task = due.front();
      due.pop_front();
      take_requests(task);
    }
    if (!queue_.empty()) {
      start_batch();
    } else if (context_.ready.tasks.empty()) {
      context_.ready.sleep();
    }
  }
}

void Dispatcher::take_requests(DispatcherTask& task) {
  const boost::intrusive_ptr<ReplyChannel> kept(&task);
  try {
    task.resume(queue_);
    while (Exchange* exchange = task.next_request()) admit(*exchange);
    context_.memory.enforce();
  } catch (...) {
    context_.failures.print("closing a connection: {}", exception_text());
    task.close();
  }
}

void Dispatcher::admit(Exchange& exchange) {
  const bool has_place = context_.admission.enter(exchange);
  if (has_place && context_.has_memory_for(exchange)) {
    exchange.state = Exchange::State::queued;
    queue_.push_back(exchange);
    return context_.ready.wake();
  }
  const auto& limits = context_.config->limits;
  const Request request = exchange.handle();
  shed(exchange, Error(Errc::full, admitting)
                     .with_reason(has_place ? "see limits.memory" : "see limits.requests")
                     .with_limit(has_place ? limits.memory : limits.requests));
}

void Dispatcher::start_batch() {
  std::size_t count = 0;
  batch_began_.reset();
  for (; count < batch_ && !queue_.empty(); ++count) {
    Exchange& exchange = queue_.front();
    queue_.pop_front();
    const Request request = exchange.handle();
    const Result<void> spawned =
        handlers_.spawn([this, &exchange, request] { serve(exchange); }, {.name = exchange.name()});
    if (!spawned) shed(exchange, spawned.error());
  }
  yield();  // To right behind the batch, so that the time until it is back is the batch's own.
  if (!batch_began_) return;
  const Duration each = std::max((now() - *batch_began_) / static_cast<Duration::rep>(count), Duration(1));
  batch_ = std::clamp<std::size_t>(static_cast<std::size_t>(batch_time / each), 1,
                                   std::min(2 * batch_, largest_batch));
}

void Dispatcher::serve(Exchange& exchange) {
  const TimePoint time = now();
  if (!batch_began_) batch_began_ = time;
  const Config& config = *context_.config;
  const Duration queued = exchange.state == Exchange::State::deferred ? Duration() : time - exchange.arrival;
  if (queued > config.timeouts.queue || time >= exchange.deadline.time()) {
    return shed(exchange,
                Error(Errc::timed_out, "queue a request").with_reason("it waited too long to start"));
  }
  Admission::Route& route = context_.admission.route_of(exchange);
  const std::size_t growth = route.expected_growth(exchange.size);
  if (exchange.channel->defer(exchange, growth))
    return context_.admission.set_state(exchange, Exchange::State::deferred);
  const DeadlineScope budget(exchange.deadline);
  if (auto room = exchange.channel->wait_for_room(exchange, 0, {}); !room)
    return shed(exchange, room.error());
  if (route.running >= exchange.concurrency) {
    return shed(
        exchange,
        Error(Errc::full, admitting).with_reason("see its route's max_in_flight").with_limit(route.running));
  }
  if (!Admission::begin_turn(exchange, route, time)) return shed_for_latency(exchange, route.handlers);

  context_.admission.set_state(exchange, Exchange::State::started);
  const MemoryBudget::Reservation set_aside =
      growth != 0 ? context_.memory.expect(growth) : MemoryBudget::Reservation();
  const bool is_sampled = static_cast<double>(dice_() >> 11U) * 0x1p-53 < config.diagnostics.sample;
  ++route.running;
  exchange.channel->protocol.identify(exchange);
  const bool missed = is_sampled || exchange.span ? time_handler(exchange, queued) : run_handler(exchange);
  --route.running;
  exchange.to_cancel = nullptr;
  exchange.channel->protocol.report(exchange);
  route.learn_reply(exchange.largest_reply);
  if (growth != 0) context_.memory.release(set_aside);
  if (exchange.handles > 1) exchange.channel->recount(exchange, exchange.memory - Exchange::stack_memory);
  context_.admission.end_turn(exchange, missed);
}

bool Dispatcher::time_handler(Exchange& exchange, Duration queued) {
  const Duration held_back = now() - exchange.arrival - queued;  // For its connection's earlier replies.
  const TimeSplit split;
  const bool missed = run_handler(exchange);
  const std::string what =
      now() - exchange.arrival < context_.config->diagnostics.slow ? "" : exchange.describe();
  if (what.empty() && !exchange.span) return missed;
  TimeReport report = split.report();
  report.ready += queued;
  report.other += held_back;
  if (exchange.span) add_time_split(*exchange.span, report);
  if (what.empty()) return missed;
  const RequestScope scope(exchange.identity);
  slow_.print("a slow {} from {} took {}", what, exchange.channel->peer(exchange), to_text(report));
  return missed;
}

bool Dispatcher::run_handler(Exchange& exchange) {
  std::optional<RequestScope> scope;
  try {
    scope.emplace(exchange.identity);
    Request request = exchange.handle();
    const Result<void> handled = exchange.channel->protocol.handle(exchange, request);
    if (handled) return exchange.reports_failure && missed_deadline(exchange, nullptr, now());
    context_.failures.print("the handler failed: {}", handled.error());
    return on_failure(exchange, handled.error());
  } catch (const BadResult& thrown) {
    context_.failures.print("the handler threw: {}", thrown.what());
    return on_failure(exchange, thrown.error());
  } catch (...) {
    context_.failures.print("the handler threw: {}", exception_text());
    return on_failure(exchange, Error(Errc::threw, "handler"));
  }
}

bool Dispatcher::on_failure(Exchange& exchange, const Error& why) {
  const bool missed = missed_deadline(exchange, &why, now());
  context_.admission.count_failure();
  context_.admission.route_of(exchange).counters.failed.add();
  refuse(exchange, why);
  return missed;
}

void Dispatcher::shed_for_latency(Exchange& exchange, const AdaptiveLimit& limit) {
  shed(exchange, Error(Errc::full, admitting)
                     .with_reason("with so many of its route in flight, it would not finish in time")
                     .with_limit(limit.limit(now()).value_or(0)));
}

void Dispatcher::shed(Exchange& exchange, const Error& why) {
  context_.admission.set_state(exchange, Exchange::State::shed);
  context_.admission.count_shed(exchange);
  if (why != Errc::closed) overload_.print("a request was shed: {}", why);
  refuse(exchange, why);
  exchange.channel->protocol.report(exchange);
}

void Dispatcher::refuse(Exchange& exchange, const Error& why) {
  const Protocol& protocol = exchange.channel->protocol;
  try {
    // After a reply, the client would take a refusal for the next request's reply.
    const bool may_refuse = !protocol.ordered || exchange.replies == Exchange::Replies::none;
    if (may_refuse && protocol.refuse(exchange, why)) {
      exchange.replies = Exchange::Replies::refused;
      return;
    }
  } catch (...) {
    context_.failures.print("the refusal threw: {}", exception_text());
  }
  if (protocol.ordered) exchange.channel->close_after(exchange);
}

void Dispatcher::stop() {
  handlers_.cancel_and_join();
  for (auto& tasks = context_.ready.tasks; !tasks.empty(); tasks.pop_front()) tasks.front().resume(queue_);
  while (!queue_.empty()) {
    Exchange& exchange = queue_.front();
    queue_.pop_front();
    const Request dropped = exchange.handle();
    context_.admission.set_state(exchange, Exchange::State::shed);
  }
}

}  // namespace mt::detail::frame
