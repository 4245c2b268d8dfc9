#include <micro_thread/client/internal/backend/channel_set.h>

#include <micro_thread/sched/current.h>

namespace mt::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration between_takeovers = 1s;

}  // namespace

void ChannelSet::start(ChannelTry& one) {
  one.channel = nullptr;
  if (outage()) return one.fail(*outage());
  if (Channel* channel = waiting_.empty() ? find_channel() : nullptr) return channel->send(one, one.started);
  waiting_.push_back(one);
  ++waiting_count_;
  send_waiting();
}

void ChannelSet::on_reconfigured() noexcept {
  for (Channel& channel : channels_) {
    if (channel.tls() != group.options.tls) channel.retire();
  }
  send_waiting();
}

void ChannelSet::leave_line(ChannelTry& one) noexcept {
  if (one.linked()) --waiting_count_;
  one.unlink();
}

void ChannelSet::withdraw(ChannelTry& one) noexcept {
  leave_line(one);
  if (Channel* channel = one.channel) {
    channel->withdraw(one);
    if (const TimePoint time = now(); time >= next_takeover_ && channel->is_clogged(one, time)) {
      next_takeover_ = time + between_takeovers;
      channel->drain();
      backlog.on_fresh_start(time);
    }
  }
  send_waiting();
}

void ChannelSet::send_waiting() noexcept try {
  while (!waiting_.empty()) {
    Channel* channel = find_channel();
    if (channel == nullptr) return;
    ChannelTry& one = waiting_.front();
    // One that is too late stays unsent, and its caller's timer ends it.
    if (const TimePoint time = now(); time < one.deadline && !one.caller->sees_cancel())
      channel->send(one, time);
    leave_line(one);
  }
  const std::size_t wanted = is_dismissed() ? 0 : group.options.connections;
  std::size_t usable = 0;
  for (Channel& channel : channels_) {
    if (channel.is_usable() && ++usable > wanted) channel.retire();
  }
} catch (const std::bad_alloc&) {
  fail_waiting(Error(std::errc::not_enough_memory, "send"));
}

void ChannelSet::fail_waiting(const Error& why) noexcept {
  waiting_count_ = 0;
  while (ChannelTry* one = waiting_.pop_front()) one->fail(why);
}

Channel* ChannelSet::find_channel() {
  if (in_flight() >= group.options.max_in_flight) {
    for (Channel& channel : channels_) {  // Places that only the given-up hold might never come free.
      if (channel.table().awaited() == 0 && channel.in_flight() != 0) channel.retire();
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
  if (usable >= group.options.connections || (best != nullptr && best->table().unanswered() == 0))
    return best;
  open_channel();
  // A peer that takes one request at a time on each connection must not be given a second.
  return group.options.max_in_flight <= group.options.connections ? nullptr : best;
}

void ChannelSet::open_channel() {
  if (dialling_ || group.closed) return;
  const Result<void> spawned = group.tasks.spawn(
      [self = boost::intrusive_ptr(this)] { self->keep_channel(); }, {.name = "backend connection"});
  dialling_ = spawned.has_value();
  if (spawned && usable_channels() == 0) on_connecting();
  if (!spawned && channels_.empty()) fail_waiting(spawned.error());
}

// A connection that has served is replaced when a call wants one. After a failure this keeps trying by
// itself, so that no call has to find out whether the replica is back.
void ChannelSet::keep_channel() {
  group.scheduler->leave_parent();
  while (true) {
    if (!back_off_.wait(group) || (is_dismissed() && waiting_.empty())) {
      dialling_ = false;
      on_stopped_connecting();  // Nothing is left to end it.
      return fail_waiting(Error(Errc::closed, "call"));
    }
    const Result<void> served = use_connection();
    if (!check_interrupted()) {
      on_stopped_connecting();
      return fail_waiting(Error(Errc::closed, "call"));
    }
    if (served) return send_waiting();

    back_off_.on_failure();
    // One call's oversized reply is no cause for others to fail with.
    const bool is_one_calls = served.error() == Errc::too_large && served.error().step() != "handshake";
    if (usable_channels() != 0 || dialling_ || is_one_calls) return send_waiting();
    on_down(served.error());
    dialling_ = true;
    fail_waiting(*outage());
  }
}

// Fails if the connection could not be made, or broke having shown no sign of health.
Result<void> ChannelSet::use_connection() try {
  Result<std::unique_ptr<Transport>> transport = open_transport();
  dialling_ = false;
  if (transport) return use_transport(std::move(*transport));
  ++group.stats.connect_failures;
  return transport.error();
} catch (const std::bad_alloc&) {  // Only from before the channel runs.
  dialling_ = false;
  return Error(std::errc::not_enough_memory, "connect");
}

Result<std::unique_ptr<Transport>> ChannelSet::open_transport() {
  return codec_.framing ? Transport::open_stream(target, codec_, group.options)
                        : Transport::open_datagrams(target.address);
}

Result<void> ChannelSet::use_transport(std::unique_ptr<Transport> transport) {
  Channel channel(codec_, *this, std::move(transport));
  return run(channel);
}

Result<void> ChannelSet::run(Channel& channel) {
  const TimePoint opened = now();
  on_connected();
  channels_.push_back(channel);
  if (channel.tls() != group.options.tls) channel.retire();  // The options changed while it connected.
  Result<void> ended = serve(channel);
  channel.unlink();
  if (!ended) channel.fail_all(ended.error());
  const bool was_idle = !channel.was_used() && now() - opened > BackOff::longest;
  if (!ended && !channel.has_answered() && !was_idle) return ended;
  back_off_.reset();
  return {};
}

Result<void> ChannelSet::serve(Channel& channel) {
  while (true) {
    const bool had_answered = channel.has_answered();
    if (auto delivered = channel.deliver_replies(); !delivered) return delivered;
    if (channel.has_answered() && !had_answered) back_off_.reset();
    send_waiting();
    const Result<bool> goes_on = channel.wait();
    if (!goes_on) return goes_on.error();
    if (!*goes_on) return {};
  }
}

std::size_t ChannelSet::in_flight() noexcept {
  std::size_t count = 0;
  for (const Channel& channel : channels_) count += channel.in_flight();
  return count;
}

std::size_t ChannelSet::usable_channels() noexcept {
  std::size_t count = 0;
  for (const Channel& channel : channels_) count += channel.is_usable() ? 1U : 0U;
  return count;
}

void ChannelSet::describe_connections(ReplicaStats& stats) noexcept {
  stats.connections = usable_channels();
  stats.in_flight = in_flight();
  stats.waiting = waiting_count_;
}

}  // namespace mt::detail
