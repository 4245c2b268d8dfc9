#include <micro_thread/http/internal/direct_call.h>

#include <micro_thread/http/internal/client_span.h>
#include <micro_thread/http/internal/http1_exchange.h>
#include <micro_thread/http/internal/route.h>
#include <micro_thread/net/resolve.h>

namespace mt::detail::http {
namespace {

struct ParkedCaller final : Pool::Waiter {
  void on_granted(Lease granted) noexcept override {
    lease = std::move(granted);
    Scheduler::current()->wake(thread);
  }

  MicroThread& thread = Scheduler::current()->running();
  Lease lease;
};

/// So that a connection that the server has closed is not handed out.
void hear_of_closes(Scheduler& scheduler, const Pool& pool) noexcept {
  const TimePoint time = now();
  if (pool.has_shared() && time - scheduler.recent_time() > std::chrono::milliseconds(1)) {
    scheduler.check_at_next_switch();  // Only the connection's own micro-thread reads it.
    scheduler.yield();
  } else {
    scheduler.refresh_events(time);
  }
}

Result<Lease> take_slot(Pool& pool, const Origin& origin, Need need, TimePoint deadline) {
  constexpr const char* step = "wait for a connection to";
  static constexpr Subject::Kind pooled_origin{WaitClass::pool, [](const void* object, WaitText& text) {
                                                 text.subject = static_cast<const Origin*>(object)->address();
                                               }};
  Scheduler& scheduler = *Scheduler::current();
  hear_of_closes(scheduler, pool);
  if (Lease lease = pool.try_take(need)) return lease;

  ParkedCaller waiter;
  waiter.need = need;
  pool.wait_for_slot(waiter);
  const Wake wake = scheduler.park(deadline, step, {&pooled_origin, &origin});
  waiter.unlink();
  if (wake != Wake::ready) {
    waiter.lease.give_back();  // It may have come between the wake-up and this turn.
    return wake_error(wake, step).with_peer(origin.address()).with_limit(pool.limit());
  }
  scheduler.refresh_events(now());
  waiter.lease.drop_if_stale();
  return std::move(waiter.lease);
}

Result<Lease> take_connection(Pool& pool, const Route& route, Need need, TimePoint deadline) {
  if (const Result<void> begun = begin_wait("connect"); !begun)
    return begun.error().with_peer(route.origin.address());
  if (std::min(deadline, Scheduler::current()->running().deadline) <= now())
    return Error(Errc::timed_out, "connect", route.origin.address());
  Result<Lease> lease = take_slot(pool, route.origin, need, deadline);
  if (!lease || lease->is_connected()) return lease;
  const char* step = nullptr;
  const Result<std::vector<Endpoint>> addresses = resolve(route.first_hop().address(), deadline);
  const Result<void> dialled =
      addresses ? dial(route, *addresses, deadline, *lease, step) : addresses.error();
  if (dialled) return lease;
  // That says nothing of the server, so those who wait for this dial need not all start their own.
  if (dialled.error() == Errc::cancelled || dialled.error() == Errc::timed_out) lease->give_back();
  return dialled.error();
}

Result<void> send_until_seen(Pool& pool, const std::shared_ptr<const Route>& route, const Call& call,
                             Answer& answer) {
  bool was_sent = false;
  unsigned moved = 0;
  for (Moves moves{route->shares_connections(call.is_idempotent) ? Need::any : Need::fresh}; true;) {
    Result<Lease> lease = take_connection(pool, *route, moves.need, call.timing.next());
    if (!lease) return lease.error().with_sent(was_sent);
    const std::optional<Mishap> mishap =
        run_exchange(std::move(*lease), call, route, call.timing.deadline, answer);
    if (!mishap) return {};
    was_sent = was_sent || mishap->error.may_have_been_sent();
    if (mishap->kind == Mishap::Kind::unseen) moves.on_unseen();
    const bool is_unseen = mishap->kind == Mishap::Kind::unseen || mishap->kind == Mishap::Kind::shed;
    const bool goes_again =
        is_unseen ? ++moved <= Mishap::most_moves : mishap->kind == Mishap::Kind::stale && moves.on_stale();
    if (!goes_again) return mishap->error.with_sent(was_sent);
  }
}

}  // namespace

Result<void> call_directly(Pool& pool, const std::shared_ptr<const Route>& route, const Call& call,
                           Answer& answer) {
  SpanPointer span = begin_client_span();
  if (!span) return send_until_seen(pool, route, call, answer);
  const RequestScope inside_span(context_inside(*span));
  Result<void> done = send_until_seen(pool, route, call, answer);
  end_span(std::move(span), [&](SpanRecord& ended) {
    if (!done) ended.fail(done.error());
    describe_request(ended, call, route->origin, answer.response.status);
  });
  return done;
}

}  // namespace mt::detail::http
