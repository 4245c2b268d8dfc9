#pragma once

// A try's beginning and end, as its replica, the estimates and Health learn of them.

#include <micro_thread/client/internal/policy/health.h>

namespace mt::detail {

/// How a try that did not succeed came to its end.
enum class Ending : std::uint8_t {
  failed,     ///< With its error, or if it has none, at its deadline.
  overtaken,  ///< Its hedge answered first.
  dropped,    ///< Its call no longer needs it.
};

[[gnu::cold]] void begin_try_span(Try& one, std::size_t number, bool is_hedge) noexcept;
[[gnu::cold]] void end_try_span(Try& one, const Error* failure, bool was_abandoned) noexcept;

inline void begin_try(Try& one, Replica& replica, TimePoint time, TimePoint deadline) {
  one.replica = &replica;
  one.caller = &replica.group.scheduler->running();
  one.started = time;
  one.deadline = deadline;
  one.position = replica.backlog.on_start(time);
  ++replica.tries;
  ++replica.group.awaited;
  replica.on_try_started(time);
  one.start();
}

inline void end_won_try(Try& one, Health& health, TimePoint time) noexcept {
  if (one.span != nullptr) end_try_span(one, nullptr, false);
  const ReplicaPointer replica = std::move(one.replica);
  --replica->group.awaited;
  replica->backlog.on_end();
  replica->on_answer();
  replica->group.reply_times.record(time - one.started);
  replica->backlog.on_reply(one.started, one.position, one.deadline - one.started, time);
  health.on_success(*replica, time - one.started, time);
}

/// Withdraws it if need be. It is then free for the next try, but keeps its flags and its error.
void end_lost_try(Try& one, Ending ending, Health& health, TimePoint time) noexcept;

}  // namespace mt::detail
