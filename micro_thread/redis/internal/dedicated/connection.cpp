#include <micro_thread/redis/internal/dedicated/connection.h>

#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/redis/internal/client_span.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail::redis {
namespace {

/// How long a caller who gives up waits for the server to let go of its blocking command.
constexpr Duration time_to_take_back = std::chrono::milliseconds(250);

}  // namespace

Result<void> DedicatedConnection::send(const Batch& batch, Deadline deadline) {
  return stream_.write_all(batch.bytes(), deadline).map_error([&](const Error& why) {
    return with_peer(why, peer_);
  });
}

Result<void> DedicatedConnection::unwatch(Deadline deadline) {
  if (!std::exchange(must_unwatch, false)) return {};
  const Result<Reply> reply = call({"UNWATCH"}, deadline);
  if (!reply) return reply.error().with_sent(false);
  return {};
}

Result<void> DedicatedConnection::receive_all(Outcomes& outcomes, std::size_t count, Deadline deadline) {
  while (outcomes.size() < count) {
    Result<Reply> reply = receive(deadline);
    if (!reply) return with_peer(reply.error(), peer_).with_sent();
    outcomes.push_back(outcome_of(std::move(*reply), peer_));
  }
  return {};
}

Outcomes DedicatedConnection::exchange(const Batch& batch, Deadline deadline, bool may_block) {
  SpanPointer span = begin_client_span();
  Outcomes outcomes = send_and_receive(batch, deadline, may_block);
  end_span(std::move(span), [&](SpanRecord& ended) {
    describe_server(ended, peer_);
    describe_batch(ended, batch, outcomes);
  });
  return outcomes;
}

Outcomes DedicatedConnection::send_and_receive(const Batch& batch, Deadline deadline, bool may_block) try {
  Outcomes outcomes;
  outcomes.reserve(batch.size());
  Result<void> step = unwatch(deadline);
  if (step) step = send(batch, deadline);
  if (step) step = receive_all(outcomes, batch.size(), deadline);
  if (step) return outcomes;

  if (may_block && (step.failed_with(Errc::timed_out) || step.failed_with(Errc::cancelled))) {
    // The server closes its side once it has dropped the command. What it popped before that is the caller's.
    const Shield last_words(time_to_take_back);
    if (stream_.shutdown_write()) std::ignore = receive_all(outcomes, batch.size(), {});
  }
  close();
  outcomes.resize(batch.size(), step.error());
  return outcomes;
} catch (...) {
  close();
  throw;
}

Result<Reply> DedicatedConnection::call(const Command& command, Deadline deadline) {
  return std::move(exchange(Batch({&command, 1}), deadline).front());
}

bool DedicatedConnection::is_quiet() {
  Scheduler::current()->refresh_events(now());
  char byte = 0;
  const Shield one_look;
  return replies_.is_empty() && stream_.read_some({&byte, 1}, Duration::zero()).failed_with(Errc::timed_out);
}

}  // namespace mt::detail::redis
