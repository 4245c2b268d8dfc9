#include <micro_thread/client/internal/policy/replica.h>

#include <micro_thread/net/internal/address_text.h>

namespace mt::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_stall = 10ms;
constexpr Duration first_connect_patience = 50ms;
// To move a key from its owner costs a cache miss, so a keyed call is slower to do so.
constexpr Duration keyed_connect_patience = 250ms;
constexpr Duration shortest_keyed_stall = 100ms;
constexpr std::uint64_t replies_to_move_keys = 100;
constexpr Duration longest_between_trials = 1s;

}  // namespace

void Replica::on_connecting() noexcept { connecting_since_ = now(); }

void Replica::on_connected() noexcept {
  const TimePoint time = now();
  if (is_connecting()) group.connect_time = time - connecting_since_;
  if (outage_) health.eased_in_at = time + group.options.eject_time;
  if (outage_ || is_connecting()) silent_since_ = time;  // It could not have answered before.
  on_stopped_connecting();
}

void Replica::on_stopped_connecting() noexcept {
  if (outage_ && !dismissed_) --group.replicas_down;
  outage_.reset();
  connecting_since_ = TimePoint::max();
}

void Replica::on_down(const Error& why) noexcept {
  if (!outage_ && !dismissed_) {
    ++group.replicas_down;
    if (target.is_discovered) group.lookup_wanted.set();
  }
  outage_ = why;
  connecting_since_ = TimePoint::max();
}

void Replica::on_late_reply() noexcept {
  on_answer();
  backlog.on_late_reply(now());
}

Duration Replica::connect_patience(Duration budget, bool prefers_it) const noexcept {
  const Duration usual = group.connect_time < 0s ? first_connect_patience : 4 * group.connect_time;
  return prefers_it ? std::min(std::max(usual, keyed_connect_patience), budget / 2)
                    : std::min(std::max(usual, shortest_stall), budget / 4);
}

bool Replica::is_overdue(Duration budget, bool prefers_it, TimePoint time) const noexcept {
  if (is_connecting()) return time - connecting_since_ >= connect_patience(budget, prefers_it);
  const ReplyTimes& replies = group.reply_times;
  if (replies.count() < (prefers_it ? replies_to_move_keys : 1)) return false;
  return time - silent_since_ > (prefers_it ? std::max(2 * replies.slowest(), shortest_keyed_stall)
                                            : std::max(3 * replies.median(), shortest_stall));
}

// Each wait is three times as long as the silence before it.
bool Replica::is_due_a_trial(TimePoint time) const noexcept {
  if (is_connecting()) return false;
  const Duration so_far = std::max(last_trial_ - silent_since_, shortest_keyed_stall);
  return time - std::max(last_trial_, silent_since_) >= std::min(3 * so_far, longest_between_trials);
}

Error Replica::blame(const Error& why) const noexcept {
  return shown_address->family() != AF_UNSPEC ? with_peer(why, *shown_address) : why;
}

void Replica::dismiss() noexcept {
  if (outage_) --group.replicas_down;
  dismissed_ = true;
  on_reconfigured();
}

ReplicaStats Replica::stats() noexcept {
  const TimePoint time = now();
  ReplicaStats stats{.address = *shown_address,
                     .ejected = health.ejected,
                     .tries = tries,
                     .failures = failures,
                     .down = outage_.has_value(),
                     .stalled = is_stalled(Duration::max(), false, time),
                     .overloaded = backlog.is_queueing(time),
                     .ejections = health.ejections};
  describe_connections(stats);
  return stats;
}

}  // namespace mt::detail
