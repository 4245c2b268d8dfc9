#include <micro_thread/client/internal/backend/replica.h>

#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/sched/current.h>

namespace mt::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_back_off = 10ms;
constexpr Duration longest_back_off = 1s;

}  // namespace

Try::Try(std::string_view its_request, Replica& its_replica, TimePoint time, TimePoint its_deadline)
    : request(its_request),
      replica(&its_replica),
      caller(its_replica.shared.scheduler->running()),
      started(time),
      deadline(its_deadline) {}

Try::~Try() {
  if (!done) replica->withdraw(*this);
}

void Try::finish() noexcept {
  done = true;
  channel = nullptr;
  replica->shared.scheduler->wake_for_event(caller);
}

void Try::fail(const Error& why) noexcept {
  error = with_peer(why, replica->address);
  finish();
}

void Replica::start(Try& one) {
  ++tries;
  if (outage_) return one.fail(*outage_);
  if (Channel* channel = waiting_.empty() ? find_channel() : nullptr) return channel->send(one, one.started);
  waiting_.push_back(one);
  ++waiting_count_;
  send_waiting();
}

void Replica::leave_line(Try& one) noexcept {
  if (one.linked()) --waiting_count_;
  one.unlink();
}

void Replica::withdraw(Try& one) noexcept {
  leave_line(one);
  if (one.channel != nullptr) one.channel->withdraw(one);
  send_waiting();
}

void Replica::send_waiting() noexcept try {
  while (!waiting_.empty()) {
    Channel* channel = find_channel();
    if (channel == nullptr) return;
    Try& one = waiting_.front();
    // One that is too late stays unsent, and its caller's timer ends it.
    if (const TimePoint time = now(); time < one.deadline && !one.caller.sees_cancel())
      channel->send(one, time);
    leave_line(one);
  }
  const std::size_t wanted = dismissed ? 0 : shared.options.connections;
  std::size_t usable = 0;
  for (Channel& channel : channels_) {
    if (channel.is_usable() && ++usable > wanted) channel.retire();
  }
} catch (const std::bad_alloc&) {
  fail_waiting(Error(std::errc::not_enough_memory, "send"));
}

void Replica::fail_waiting(const Error& why) noexcept {
  waiting_count_ = 0;
  while (Try* one = waiting_.pop_front()) one->fail(why);
}

void Replica::dismiss() noexcept {
  dismissed = true;
  send_waiting();
}

Channel* Replica::find_channel() {
  if (in_flight() >= shared.options.max_in_flight) {
    for (Channel& channel : channels_) {  // Places that only the given-up hold might never come free.
      if (channel.table().awaited() == 0 && channel.table().unanswered() != 0) channel.retire();
    }
    return nullptr;
  }
  Channel* best = nullptr;
  std::size_t usable = 0;
  for (Channel& channel : channels_) {
    const bool has_room = channel.has_room();
    if (channel.is_usable()) ++usable;
    if (has_room && (best == nullptr || channel.table().unanswered() < best->table().unanswered()))
      best = &channel;
  }
  if (usable >= shared.options.connections || (best != nullptr && best->table().unanswered() == 0))
    return best;
  open_channel();
  // A peer that takes one request at a time on each connection must not be given a second.
  return shared.options.max_in_flight <= shared.options.connections ? nullptr : best;
}

void Replica::open_channel() {
  if (connecting_ || shared.closed) return;
  const Result<void> spawned = shared.tasks.spawn(
      [self = boost::intrusive_ptr(this)] { self->keep_channel(); }, {.name = "backend connection"});
  connecting_ = spawned.has_value();
  if (!spawned && channels_.empty()) fail_waiting(spawned.error());
}

// A connection that has served is replaced when a call wants one. After a failure this keeps trying by
// itself, so that no call has to find out whether the replica is back.
void Replica::keep_channel() {
  shared.scheduler->leave_parent();
  while (true) {
    if (back_off_ != Duration::zero()) {
      const auto half = static_cast<std::uint64_t>(back_off_.count() / 2);
      (void)sleep(Duration(half + shared.random_below(half)));
    }
    if (!check_interrupted() || (dismissed && waiting_.empty())) {
      connecting_ = false;
      outage_.reset();  // Nothing is left to end it.
      return fail_waiting(Error(Errc::closed, "call"));
    }
    const Result<void> served = use_connection();
    if (!check_interrupted()) {
      outage_.reset();
      return fail_waiting(Error(Errc::closed, "call"));
    }
    if (served) return send_waiting();

    back_off_ = std::clamp(2 * back_off_, first_back_off, longest_back_off);
    // One call's oversized reply is no cause for others to fail with.
    if (usable_channels() != 0 || connecting_ || served.error() == Errc::too_large) return send_waiting();
    outage_ = served.error();
    connecting_ = true;
    fail_waiting(*outage_);
  }
}

// Fails if the connection could not be made, or broke having shown no sign of health.
Result<void> Replica::use_connection() try {
  const Codec& codec = shared.codec;
  Result<std::unique_ptr<Transport>> transport =
      codec.framing ? Transport::open_stream(address, *codec.framing, shared.options.connect_timeout)
                    : Transport::open_datagrams(address);
  connecting_ = false;
  if (!transport) return transport.error();

  outage_.reset();
  const TimePoint opened = now();
  Channel channel(shared, *this, std::move(*transport));
  channels_.push_back(channel);
  Result<void> ended = channel.run();
  const bool was_idle = !channel.was_used() && now() - opened > longest_back_off;
  if (!ended && !channel.has_answered() && !was_idle) return ended;
  forget_back_off();
  return {};
} catch (const std::bad_alloc&) {  // Only from before the channel runs.
  connecting_ = false;
  return Error(std::errc::not_enough_memory, "connect");
}

std::size_t Replica::in_flight() noexcept {
  std::size_t count = 0;
  for (const Channel& channel : channels_) count += channel.table().unanswered();
  return count;
}

std::size_t Replica::usable_channels() noexcept {
  std::size_t count = 0;
  for (const Channel& channel : channels_) count += channel.is_usable() ? 1U : 0U;
  return count;
}

ReplicaStats Replica::stats() noexcept {
  return {.address = address,
          .ejected = ejected,
          .connections = usable_channels(),
          .in_flight = in_flight(),
          .waiting = waiting_count_,
          .tries = tries,
          .failures = failures};
}

}  // namespace mt::detail
