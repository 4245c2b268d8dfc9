// One call of a Backend. Its tries run side by side with no micro-thread of their own: the caller parks until
// one of them ends, or until it is time for a hedge or to give up.

#include <micro_thread/client/internal/backend/replica_group.h>

#include <micro_thread/net/internal/address_text.h>

#include <boost/container/small_vector.hpp>

namespace mt::detail {
namespace {

constexpr Duration stale_poll = std::chrono::milliseconds(1);

class GroupCall {
 public:
  GroupCall(ReplicaGroup& group, std::string_view request, TimePoint deadline, const CallOptions& options,
            TimePoint time) noexcept
      : group_(group),
        shared_(group.shared),
        request_(request),
        options_(options),
        deadline_(deadline),
        began_(time),
        time_(time) {}

  Result<Buffer> run() {
    Replica* first = group_.roster.choose(options_, {}, time_);
    start(first != nullptr ? *first : *group_.roster.replicas().front());  // If all are down, it says why.
    for (bool cancelled = false; true; time_ = now()) {
      for (std::optional<Try>& slot : tries_) {
        if (slot && slot->done && !slot->error) return win(*slot);
      }
      const bool goes_on = !cancelled && time_ < deadline_ && !group_.is_closed();
      if (!goes_on || !replace_failures()) return give_up(cancelled);
      if (time_ >= hedge_at_) hedge();
      if (std::ranges::any_of(tries_, [](const auto& slot) { return slot && slot->done; })) continue;
      cancelled = shared_.scheduler->park(next_alarm(), "call", {&awaited, this}) == Wake::cancelled;
    }
  }

 private:
  static void describe(const void* self, WaitText& text) {
    for (const std::optional<Try>& slot : static_cast<const GroupCall*>(self)->tries_) {
      if (slot) text.subject += (text.subject.empty() ? "" : " and ") + slot->replica->address.to_string();
    }
  }
  static constexpr Subject::Kind awaited{WaitClass::backend, describe};

  void start(Replica& replica) {
    std::optional<Try>& slot = tries_[tries_[0] ? 1 : 0];
    tried_.push_back(&replica);
    const BackendOptions& options = shared_.options;
    if (options_.idempotent && !hedged_) {
      // A call that tests an ejected replica must not fail because that one is still silent.
      const Duration patience =
          replica.ejected ? std::min(options.eject_time, (deadline_ - time_) / 2) : Duration::max();
      hedge_at_ = saturating_add(time_, std::min(patience, group_.hedge_delay()));
    }
    replica.start(slot.emplace(request_, replica, time_,
                               std::min(deadline_, saturating_add(time_, options.try_timeout))));
  }

  TimePoint next_alarm() const noexcept {
    TimePoint alarm = hedge_at_;
    for (const std::optional<Try>& slot : tries_) alarm = slot ? std::min(alarm, slot->deadline) : alarm;
    return alarm;
  }

  Buffer win(Try& winner) {
    group_.roster.on_success(*winner.replica);
    shared_.stats.latency.record(time_ - began_);
    group_.learn(time_ - began_);
    if (&winner == hedge_) ++shared_.stats.hedges_won;
    for (std::optional<Try>& other : tries_) {
      // A replica that has stopped answering shows in nothing else.
      if (other && &*other != &winner && (other->error || (!other->done && &winner == hedge_))) blame(*other);
    }
    return std::move(winner.reply);
  }

  void blame(Try& one) noexcept {
    if (!one.blameless) group_.roster.on_failure(*one.replica, time_);
  }

  /// Ends a try that has not succeeded, and keeps what there is to say about it.
  [[gnu::noinline]] void end(std::optional<Try>& slot, bool cancelled) noexcept {
    if (!cancelled && !group_.is_closed()) blame(*slot);
    sent_ = sent_ || slot->sent;
    hopeless_ = hopeless_ || slot->hopeless;
    const Errc cause = group_.is_closed() ? Errc::closed : cancelled ? Errc::cancelled : Errc::timed_out;
    failure_ =
        slot->error && !cancelled
            ? *slot->error
            : with_peer(Error(cause, slot->sent ? "recv" : "wait for a connection"), slot->replica->address);
    if (&*slot == hedge_) hedge_ = nullptr;
    slot.reset();
  }

  /// False if no try is left.
  bool replace_failures() {
    for (std::optional<Try>& slot : tries_) {
      if (!slot || !(slot->error || (!slot->done && time_ >= slot->deadline))) continue;
      const bool was_sent = slot->sent;
      const bool was_in_line = !was_sent && !slot->error;  // Joining the same line again would not help.
      end(slot, false);
      if (hopeless_ || retries_ >= shared_.options.retries || (was_sent && !options_.idempotent)) continue;
      // A request that never left has put no load on anyone.
      if (Replica* next = another(was_in_line); next != nullptr && (!was_sent || group_.spend_on_retry())) {
        ++retries_;
        ++shared_.stats.retries;
        start(*next);
      }
    }
    return tries_[0] || tries_[1];
  }

  [[gnu::noinline]] void hedge() {
    hedged_ = true;
    hedge_at_ = TimePoint::max();
    // On an ordered connection it would only queue behind the first.
    Replica* next = another(shared_.is_ordered());
    if (next == nullptr || !group_.spend_on_hedge()) return;
    ++shared_.stats.hedges;
    const std::size_t free_slot = tries_[0] ? 1 : 0;
    start(*next);
    hedge_ = &*tries_[free_slot];
  }

  /// One that has not been tried, or if there is none and `only_new` is false, one that has.
  Replica* another(bool only_new) {
    Replica* next = group_.roster.choose(options_, {tried_.data(), tried_.size()}, time_);
    return next != nullptr || only_new ? next : group_.roster.choose(options_, {}, time_);
  }

  [[gnu::noinline]] Result<Buffer> give_up(bool cancelled) noexcept {
    for (std::optional<Try>& slot : tries_) {
      if (slot) end(slot, cancelled);
    }
    return failure_->with_sent(sent_);
  }

  ReplicaGroup& group_;
  BackendShared& shared_;
  std::string_view request_;
  const CallOptions& options_;
  TimePoint deadline_;
  TimePoint began_;
  TimePoint time_;
  TimePoint hedge_at_ = TimePoint::max();
  const Try* hedge_ = nullptr;
  std::size_t retries_ = 0;
  bool hedged_ = false;
  bool sent_ = false;
  bool hopeless_ = false;
  boost::container::small_vector<const Replica*, 3> tried_;
  std::array<std::optional<Try>, 2> tries_;
  std::optional<Error> failure_;
};

/// Everything before the first try. Gives the time.
[[gnu::noinline]] Result<TimePoint> prepare(ReplicaGroup& group, std::string_view request,
                                            TimePoint deadline) {
  Scheduler& scheduler = *group.shared.scheduler;
  if (auto begun = begin_wait("call"); !begun) return begun.error();
  if (auto whole = check_request(group.shared.codec, request); !whole) return whole.error();
  if (!group.is_closed()) group.discovery.start();
  if (group.roster.replicas().empty()) {
    if (auto found = group.discovery.wait_for_replicas(deadline); !found && !group.is_closed())
      return found.error();
  }
  TimePoint time = now();
  if (time - scheduler.recent_time() > stale_poll) {  // The peer may have closed a connection meanwhile.
    scheduler.check_at_next_switch();
    scheduler.yield();
    time = now();
  }
  if (group.is_closed()) return Error(Errc::closed, "call");
  if (scheduler.running().sees_cancel()) return Error(Errc::cancelled, "call");
  if (time >= deadline) return Error(Errc::timed_out, "call");
  group.earn();
  group.start_due_probe(time);
  return time;
}

}  // namespace

Result<Buffer> call_group(ReplicaGroup& group, std::string_view request, Deadline deadline,
                          const CallOptions& options) {
  if (auto entered = group.enter(); !entered) return entered.error();
  const boost::intrusive_ptr<ReplicaGroup> kept(&group);
  const TimePoint limit = std::min(deadline.time(), group.shared.scheduler->running().deadline);
  ++group.shared.stats.calls;
  const Result<TimePoint> time = prepare(group, request, limit);
  Result<Buffer> reply = time ? GroupCall(group, request, limit, options, *time).run() : time.error();
  if (!reply) ++group.shared.stats.failed;
  return reply;
}

}  // namespace mt::detail
