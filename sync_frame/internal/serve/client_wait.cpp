#include <sync_frame/internal/serve/client_wait.h>

#include <micro_thread/sched/current.h>
#include <sync_frame/internal/serve/serve_context.h>

namespace mt::detail::frame {

Result<void> wait_for_rest_of_request(Exchange& exchange, FunctionRef<Result<void>()> wait) {
  const Request kept = exchange.handle();
  ServeContext& context = *exchange.channel->context;
  Admission& admission = context.admission;
  const bool deadline_moves = exchange.time_left == Duration::max();
  const bool has_no_own_deadline = deadline_moves && current_deadline() == exchange.deadline;
  const TimePoint began = now();
  admission.begin_waiting_for_client(exchange);
  if (has_no_own_deadline) replace_deadline(Deadline::never());
  Result<void> arrived = wait();
  const Duration waited = now() - began;
  exchange.arrival += waited;
  if (deadline_moves) exchange.deadline = saturating_add(exchange.deadline.time(), waited);
  if (has_no_own_deadline) replace_deadline(exchange.deadline);
  const bool has_room = admission.end_waiting_for_client(exchange) && context.has_memory_for(exchange);
  if (!arrived) return arrived;
  if (has_room && Admission::begin_turn(exchange, admission.route_of(exchange), now())) return {};
  admission.count_shed(exchange);
  return Error(Errc::full, "admit a request");
}

}  // namespace mt::detail::frame
