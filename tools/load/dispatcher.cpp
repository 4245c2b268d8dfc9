#include <load/dispatcher.h>

#include <load/connection.h>

namespace load {

void Dispatcher::start(mt::TimePoint now) {
  start_ = now;
  schedule_.emplace(plan_, now);
}

void Dispatcher::offer(Connection& connection) {
  if (connection.has_room() && !std::exchange(connection.in_line, true)) line_.push_back(&connection);
}

void Dispatcher::dispatch(mt::TimePoint now) {
  if (!schedule_) return;
  tally_.elapsed = now - start_;
  tally_.add(Outcome::unsent, "no open connection had room within the timeout",
             schedule_->drop_until(now - plan_.timeout));
  while (!line_.empty()) {
    Connection& connection = *line_.front();
    if (connection.has_room()) {  // It may have broken since it joined.
      const std::optional<mt::TimePoint> intended = schedule_->take(now);
      if (!intended) return;
      ++open_;
      // The threads' ids interleave, so none is used twice.
      connection.send({std::exchange(next_id_, next_id_ + plan_.threads), *intended, now});
    }
    line_.pop_front();
    connection.in_line = false;
    offer(connection);
  }
}

void Dispatcher::finish(const Ticket& ticket, Outcome outcome, std::string_view cause, mt::TimePoint now) {
  --open_;
  if (outcome == Outcome::ok) {
    const mt::Duration latency = now - ticket.intended;
    tally_.latency.record(latency);
    if (latency > plan_.timeout) outcome = Outcome::late;
  }
  tally_.add(outcome, cause);
}

void Dispatcher::connect_failed(std::string_view cause) {
  ++tally_.failed_connects;
  if (!schedule_) return;
  const mt::TimePoint now = mt::now();
  dispatch(now);
  if (schedule_->take(now)) tally_.add(Outcome::connection_error, cause);
}

}  // namespace load
