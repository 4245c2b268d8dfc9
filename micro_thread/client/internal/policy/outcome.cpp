#include <micro_thread/client/internal/policy/outcome.h>

namespace mt::detail {

void Try::fail(const Error& why) noexcept {
  error = replica->blame(why);
  finish();
}

void end_lost_try(Try& one, Ending ending, Health& health, TimePoint time) noexcept {
  Replica& replica = *one.replica;
  GroupState& group = replica.group;
  const Duration budget = one.deadline - one.started;
  const bool was_done = one.done;
  if (!was_done) one.withdraw();
  --group.awaited;
  replica.backlog.on_end();
  if (was_done && one.sent) replica.on_answer();
  if (!one.sent && (was_done || replica.is_connecting())) replica.on_try_unsent();
  if (!was_done && one.sent) replica.backlog.on_abandoned(one.started, one.position);

  const bool timed_out = ending == Ending::failed && !was_done;
  if (timed_out && one.sent) group.reply_times.on_timeout(budget, time);
  if (timed_out && budget >= group.reply_times.fastest() && !replica.is_connecting())
    replica.backlog.on_timeout(one.started, budget, one.sent, time);
  if (ending != Ending::dropped && !one.blameless && !(timed_out && group.reply_times.is_short(budget))) {
    ++replica.failures;
    // A replica that cannot be reached is down or stalled, which ends as soon as it can.
    if (one.sent) health.on_failure(one, time);
  }
  if (one.span != nullptr) {
    const Error why = one.error.value_or(Error(timed_out ? Errc::timed_out : Errc::cancelled, "call"));
    end_try_span(one, was_done && !one.error ? nullptr : &why, !was_done && !timed_out);
  }
  one.replica.reset();
}

}  // namespace mt::detail
