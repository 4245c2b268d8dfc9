// A subscription's connections.

#include <micro_thread/client/internal/policy/back_off.h>
#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/redis/internal/dedicated/placement.h>
#include <micro_thread/redis/internal/dedicated/subscriber.h>

namespace mt::detail::redis {

void Subscriber::keep() noexcept {
  Scheduler::current()->leave_parent();
  for (BackOff back_off; check_interrupted();) {
    const TimePoint began = now();
    try {
      outage_ = run_session();
    } catch (const std::bad_alloc&) {
      outage_ = Error(std::errc::not_enough_memory, "subscribe");
    }
    announce();
    if (now() - began > BackOff::longest) back_off.reset();
    back_off.on_failure();
    const TopologyPointer topology = client_->enter().value();
    std::ignore = topology->follow(*outage_);
    std::ignore = back_off.wait(topology->main_node().group);
  }
  is_closed_ = true;
  announce();
}

Error Subscriber::run_session() {
  to_leave_.clear();
  unanswered_.clear();
  for (auto& [topic, interest] : wanted_) {
    owes_a_gap_ = owes_a_gap_ || interest.was_confirmed;
    interest = {.was_confirmed = interest.was_confirmed};
    unasked_.insert(topic);
  }
  const TopologyPointer topology = client_->enter().value();
  Result<Borrowed> borrowed =
      place(*topology, {}, {}, {}, [](Borrowed&) { return Result<void>(); }, Purpose::subscription);
  if (!borrowed) return borrowed.error();
  // It must never go back to the pool, even after an exception.
  const std::unique_ptr<Borrowed, void (*)(Borrowed*)> closer(&*borrowed,
                                                              [](Borrowed* own) { (*own)->close(); });
  (*borrowed)->set_max_reply(topology->settings.max_response);
  if (wanted_.empty()) outage_.reset();
  heard_at_ = now();

  const auto read_all = [&] {
    Error end = read(*borrowed);
    to_write_.set();
    return end;
  };
  Result<Task<Error>> reader = spawn(read_all, {.name = "redis messages"});
  if (!reader) return reader.error();
  const Result<Task<>> lookout =
      spawn([&] { topology->replaced.wait() ? to_write_.set() : void(); }, {.name = "redis reload"});
  const Result<void> written = write(*borrowed, *topology, *reader);
  for (auto& [topic, interest] : wanted_) interest.is_confirmed = false;
  return written ? reader->join() : written.error();
}

// Succeeds once the reader has ended.
Result<void> Subscriber::write(Borrowed& connection, const Topology& topology, const Task<Error>& reader) {
  const Duration patience = topology.settings.backend.connect_timeout;
  TimePoint asked_at = now();
  TimePoint next_ping = saturating_add(asked_at, options_.keepalive);
  while (!reader.done()) {
    if (topology.replaced.is_set() || connection.is_dismissed())
      return Error(Errc::closed, "subscribe").with_reason("the client has another server now");
    const TimePoint time = now();
    if (is_holding_back_) heard_at_ = time;
    if (unanswered_.empty()) asked_at = time;
    const TimePoint give_up_at = saturating_add(std::max(asked_at, heard_at_), patience);
    if (time >= give_up_at) return with_peer(Error(Errc::timed_out, "recv"), connection->peer());

    Batch batch;
    if (time >= next_ping) {
      next_ping = saturating_add(time, options_.keepalive);
      for (const auto& [topic, interest] : wanted_) {
        if (interest.refusal && !interest.is_asked) unasked_.insert(topic);
      }
      if (unanswered_.empty()) {
        batch.add({"PING"});
        unanswered_.emplace_back();
      }
    }
    add_requests(batch);
    to_write_.reset();
    if (batch.size() != 0) {
      if (auto sent = connection->send(batch, patience); !sent) return sent;
    }
    const Result<void> waited =
        to_write_.wait(unanswered_.empty() ? next_ping : std::min(next_ping, give_up_at));
    if (waited.failed_with(Errc::cancelled)) return waited;
  }
  return {};
}

// With one name a command, each gets exactly one reply, even if it is refused.
void Subscriber::add_requests(Batch& batch) {
  for (const Topic& topic : std::exchange(to_leave_, {})) {
    batch.add({topic.is_pattern ? "PUNSUBSCRIBE" : "UNSUBSCRIBE", topic.name});
    unanswered_.emplace_back();
  }
  for (const Topic& topic : std::exchange(unasked_, {})) {
    batch.add({topic.is_pattern ? "PSUBSCRIBE" : "SUBSCRIBE", topic.name});
    unanswered_.emplace_back(topic);
    wanted_.at(topic).is_asked = true;
  }
}

Error Subscriber::read(Borrowed& connection) {
  while (true) {
    while (buffered_ >= options_.max_buffered && confirming_ == 0) {
      is_holding_back_ = true;
      const Result<void> waited = news_.wait();
      is_holding_back_ = false;
      heard_at_ = now();
      if (!waited) return waited.error();
    }
    const Result<Reply> reply = connection->receive({});
    if (!reply) return reply.error();
    heard_at_ = Scheduler::current()->recent_time();
    if (auto taken = take(*reply, connection->peer()); !taken) return taken.error();
  }
}

Result<void> Subscriber::take(const Reply& reply, const Endpoint& peer) {
  const std::span<const Reply> items = reply.items();
  const bool is_by_pattern = items.size() == 4 && items[0].text() == "pmessage";
  if (is_by_pattern || (items.size() == 3 && items[0].text() == "message")) {
    queue({is_by_pattern, std::string(items[1].text())}, items[items.size() - 2].text(), items.back().text());
    return {};
  }
  if (unanswered_.empty())
    return with_peer(Error(Errc::bad_frame, "recv"), peer).with_reason("no request asked for that reply");
  const std::optional<Topic> topic = std::move(unanswered_.front());
  unanswered_.pop_front();
  if (topic) {
    Interest& interest = wanted_.at(*topic);
    if (reply.kind() == Reply::Kind::error) {
      interest.refusal = with_peer(error_of(reply.text()), peer).with_step("subscribe").with_sent(false);
      interest.is_asked = false;
    } else {
      owes_a_gap_ = owes_a_gap_ || (interest.refusal && interest.was_confirmed);
      interest = {.is_asked = true, .is_confirmed = true, .was_confirmed = true};
    }
  }
  outage_.reset();
  // Only now, so that whatever the user reloads in `on_gap` can miss no later message.
  if (unanswered_.empty() && std::exchange(owes_a_gap_, false)) note_gap();
  announce();
  return {};
}

}  // namespace mt::detail::redis
