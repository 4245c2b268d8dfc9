// One call. Its tries run side by side with no micro-thread of their own: the caller parks until one of them
// ends, or until it is time to hedge, to look for a better replica or to give up.

#include <micro_thread/client/internal/policy/call_policy.h>

#include <micro_thread/client/internal/policy/outcome.h>

#include <boost/container/small_vector.hpp>

namespace mt::detail {
namespace {

constexpr Duration stale_poll = std::chrono::milliseconds(1);
constexpr Duration longest_between_looks = std::chrono::seconds(1);

class GroupCall {
 public:
  GroupCall(CallPolicy& policy, Try& first, Try& second, TimePoint deadline,
            const CallOptions& options) noexcept
      : policy_(policy),
        group_(policy.group),
        options_(options),
        tries_{&first, &second},
        deadline_(deadline) {}
  GroupCall(const GroupCall&) = delete;
  GroupCall& operator=(const GroupCall&) = delete;
  ~GroupCall() {
    for (Try* one : tries_) {
      if (one->replica) end_lost_try(*one, Ending::dropped, policy_.balancer.health(), time_);
    }
  }

  /// Null if it failed.
  Try* run() {
    if (!prepare() || !start_first()) return nullptr;
    for (bool cancelled = false; true;) {
      if (!tries_[0]->done && !tries_[1]->done) {
        cancelled = tries_[0]->wants_to_proceed || tries_[1]->wants_to_proceed
                        ? proceed()
                        : group_.scheduler->park(alarm_, "call", {&awaited, this}) == Wake::cancelled;
        time_ = now();
      }
      for (Try* one : tries_) {
        if (one->done && !one->error) return win(*one);
      }
      if (!go_on(cancelled)) return nullptr;
    }
  }

  [[nodiscard]] Error failure() const noexcept { return failure_->with_sent(sent_); }

 private:
  static void describe(const void* self, WaitText& text) {
    const std::array<Try*, 2>& tries = static_cast<const GroupCall*>(self)->tries_;
    for (const Try* one : tries) {
      if (one->replica)
        text.subject += (text.subject.empty() ? "" : " and ") + one->replica->shown_address->to_string();
    }
    if (const std::string_view name = tries[0]->name(); !name.empty())
      text.subject = fmt::format("{} at {}", name, text.subject);
  }
  static constexpr Subject::Kind awaited{WaitClass::backend, describe};

  [[gnu::cold, gnu::noinline]] bool fail(Errc code, const char* reason = nullptr) noexcept {
    failure_ = Error(code, "call").with_reason(reason);
    return false;
  }

  bool prepare() {
    Scheduler& scheduler = *group_.scheduler;
    scheduler.yield_if_greedy();
    if (scheduler.running().sees_cancel()) return fail(Errc::cancelled);
    if (!group_.closed) policy_.discovery.start();
    if (policy_.balancer.replicas().empty() && !find_replicas()) return false;
    time_ = now();
    if (time_ - scheduler.recent_time() > stale_poll) {  // The peer may have closed a connection meanwhile.
      scheduler.check_at_next_switch();
      scheduler.yield();
      time_ = now();
    }
    if (group_.closed) return fail(Errc::closed);
    if (scheduler.running().sees_cancel()) return fail(Errc::cancelled);
    if (time_ >= deadline_) return fail(Errc::timed_out);
    began_ = time_;
    policy_.budget.earn(group_.options);
    if (policy_.balancer.health().has_due_probe(time_)) policy_.start_due_probe(time_);
    return true;
  }

  [[gnu::noinline]] bool find_replicas() {
    const Result<void> found = policy_.discovery.wait_for_replicas(deadline_);
    if (!found) failure_ = found.error();
    return found || group_.closed;
  }

  /// The time that a try would have, if it began now.
  [[nodiscard]] Duration try_budget() const noexcept {
    return std::min(deadline_ - time_, group_.options.try_timeout);
  }

  bool start_first() {
    const Duration budget = try_budget();
    if (!group_.reply_times.admits(budget, time_))
      return refuse("not sent: no recent reply was as quick as its deadline needs");
    const Balancer::Choice choice = policy_.balancer.choose({options_, budget, time_});
    if (choice.replica == nullptr) return fail_for_want_of_a_replica(choice.is_too_late);
    start(*tries_[0], choice, budget);
    alarm_ = std::min({tries_[0]->deadline, hedge_at_, look_at_});
    return true;
  }

  [[gnu::cold, gnu::noinline]] bool refuse(const char* reason) noexcept {
    ++group_.stats.shed;
    return fail(Errc::timed_out, reason);
  }

  [[gnu::cold, gnu::noinline]] bool fail_for_want_of_a_replica(bool is_too_late) noexcept {
    failure_ = policy_.refuse_for_want_of_a_replica(is_too_late);
    return false;
  }

  void start(Try& one, const Balancer::Choice& choice, Duration budget) {
    if (options_.idempotent && !hedged_) {
      // A call that tests a replica must not fail because that one is still silent.
      const Duration patience =
          choice.is_trial ? std::min(group_.options.eject_time, (deadline_ - time_) / 2) : Duration::max();
      hedge_at_ = saturating_add(time_, std::min(patience, policy_.hedge_delay.get(group_.options)));
    }
    const LocalValues* locals = group_.scheduler->running().inherited_locals.get();
    if (locals != nullptr && locals->request.trace.is_sampled())
      begin_try_span(one, ++spans_, &one == hedge_);
    begin_try(one, *choice.replica, time_, time_ + budget);
    if (!one.sent) plan_look(one);
  }

  /// Lends the caller's stack to the tries that have asked for it. Gives whether the caller is cancelled.
  [[gnu::noinline]] bool proceed() {
    for (Try* one : tries_) {
      if (!std::exchange(one->wants_to_proceed, false)) continue;
      one->proceed(!tries_[one == tries_[0] ? 1 : 0]->replica && hedge_at_ == TimePoint::max());
      if (!one->sent && !one->done) plan_look(*one);
    }
    return group_.scheduler->running().sees_cancel();
  }

  Try* win(Try& winner) {
    group_.stats.latency.record(time_ - began_);
    if (group_.options.hedge_percentile != 0)
      policy_.hedge_delay.learn(time_ - began_, group_.options.hedge_percentile);
    end_won_try(winner, policy_.balancer.health(), time_);
    if (hedged_) end_race(winner);
    return &winner;
  }

  [[gnu::noinline]] void end_race(const Try& winner) noexcept {
    if (&winner == hedge_) ++group_.stats.hedges_won;
    Try& other = *tries_[&winner == tries_[0] ? 1 : 0];
    // A replica that has stopped answering shows in nothing else.
    if (other.replica && (other.error || (!other.done && &winner == hedge_)))
      end_lost_try(other, other.error ? Ending::failed : Ending::overtaken, policy_.balancer.health(), time_);
  }

  /// Deals with whatever woke the call, other than a success. False if the call has failed.
  [[gnu::noinline]] bool go_on(bool cancelled) {
    const bool is_over = cancelled || time_ >= deadline_ || group_.closed;
    for (Try* one : tries_) {
      if (!one->replica || !(is_over || one->error || (!one->done && time_ >= one->deadline))) continue;
      const bool was_in_line = !one->done && !one->sent;
      const bool was_sent = end(*one, cancelled);
      if (!is_over && !non_retryable_) was_sent ? retry(*one) : move_unsent(*one, was_in_line);
    }
    if (time_ >= look_at_) look_for_better();
    if (!tries_[0]->replica && !tries_[1]->replica) return false;
    if (time_ >= hedge_at_) hedge();
    alarm_ = std::min(hedge_at_, look_at_);
    for (const Try* one : tries_) alarm_ = one->replica ? std::min(alarm_, one->deadline) : alarm_;
    return true;
  }

  /// Ends a try that has not succeeded, and keeps what there is to say about it. Gives whether it was sent.
  bool end(Try& one, bool cancelled) {
    const ReplicaPointer replica = one.replica;
    end_lost_try(one, cancelled || group_.closed ? Ending::dropped : Ending::failed,
                 policy_.balancer.health(), time_);
    const Errc cause = group_.closed ? Errc::closed : cancelled ? Errc::cancelled : Errc::timed_out;
    const char* step = one.step != nullptr ? one.step : one.sent ? "recv" : "wait for a connection";
    failure_ = one.error && !cancelled ? *one.error : replica->blame(Error(cause, step));
    non_retryable_ = non_retryable_ || one.non_retryable;
    if (&one == hedge_) hedge_ = nullptr;
    if (!has_failed_on(*replica)) failed_on_.push_back(replica.get());
    if (one.shuns_replica) shun(*replica);
    return clear(one);
  }

  void shun(const Replica& replica) noexcept {
    const auto others = std::span(failed_on_.data(), failed_on_.size()).subspan(shunned_);
    const auto place = std::ranges::find(others, &replica);
    if (place == others.end()) return;
    std::iter_swap(others.begin(), place);
    ++shunned_;
  }

  bool clear(Try& one) noexcept {
    one.error.reset();
    one.done = one.non_retryable = one.shuns_replica = one.blameless = one.wants_to_proceed = false;
    one.step = nullptr;
    sent_ = sent_ || one.sent;
    return std::exchange(one.sent, false);
  }

  void retry(Try& one) {
    if (!options_.idempotent || retries_ >= group_.options.retries) return;
    const Balancer::Choice next = another(true);
    if (next.replica == nullptr || !policy_.budget.spend_on_retry(group_)) return;
    ++retries_;
    ++group_.stats.retries;
    start(one, next, try_budget());
  }

  // A request that never left has put no load on anyone, so it costs no retry and no token.
  void move_unsent(Try& one, bool was_in_line) {
    // Joining the same line again would not help.
    const Balancer::Choice next = another(!was_in_line && redials_ < policy_.most_redials);
    if (next.replica == nullptr) return;
    if (has_failed_on(*next.replica)) ++redials_;
    ++group_.stats.moves;
    start(one, next, try_budget());
  }

  [[gnu::noinline]] void plan_look(const Try& one) noexcept {
    if (policy_.balancer.replicas().size() < 2 && !one.replica->target.is_discovered) return;
    const Duration patience =
        one.replica->connect_patience(one.deadline - one.started, policy_.balancer.is_keyed(options_));
    // Less and less often, as a long line has many callers.
    const Duration pause =
        std::max({patience, std::min((time_ - began_) / 2, longest_between_looks), stale_poll});
    look_at_ = std::min(look_at_, saturating_add(time_, pause));
  }

  /// Moves tries that still wait in line, if another replica would serve them sooner.
  void look_for_better() {
    look_at_ = TimePoint::max();
    for (Try* one : tries_) {
      if (!one->replica || one->sent || one->done) continue;
      Replica* better = policy_.balancer.choose_instead(*one, {options_, try_budget(), time_, failed_on()});
      if (better == nullptr) {
        plan_look(*one);
        continue;
      }
      const ReplicaPointer kept(better);
      const ReplicaPointer left = one->replica;
      end_lost_try(*one, Ending::dropped, policy_.balancer.health(), time_);
      if (clear(*one) && !options_.idempotent) {  // It left while it was being withdrawn.
        failure_ = left->blame(Error(std::errc::connection_aborted, "send"));
        continue;
      }
      ++group_.stats.moves;
      start(*one, {better}, try_budget());
    }
  }

  void hedge() {
    hedged_ = true;
    hedge_at_ = TimePoint::max();
    const Balancer::Choice next = another(policy_.tries_can_overtake);
    if (next.replica == nullptr || !policy_.budget.spend_on_hedge(group_)) return;
    ++group_.stats.hedges;
    hedge_ = tries_[tries_[0]->replica ? 1 : 0];
    start(*hedge_, next, try_budget());
  }

  [[nodiscard]] std::span<const Replica* const> failed_on() const noexcept {
    return {failed_on_.data(), failed_on_.size()};
  }
  [[nodiscard]] bool has_failed_on(const Replica& replica) const noexcept {
    return std::ranges::find(failed_on_, &replica) != failed_on_.end();
  }

  /// A replica that has not been tried, or if there is none and `may_repeat`, one that is not shunned.
  Balancer::Choice another(bool may_repeat) {
    if (!group_.reply_times.admits(try_budget(), time_)) return {};
    auto tried = failed_on_;
    for (const Try* one : tries_) {
      if (one->replica) tried.push_back(one->replica.get());
    }
    const Balancer::Choice next =
        policy_.balancer.choose({options_, try_budget(), time_, {tried.data(), tried.size()}});
    if (next.replica != nullptr || !may_repeat) return next;
    return policy_.balancer.choose({options_, try_budget(), time_, failed_on().first(shunned_)});
  }

  CallPolicy& policy_;
  GroupState& group_;
  const CallOptions& options_;
  std::array<Try*, 2> tries_;
  TimePoint deadline_;
  TimePoint began_;
  TimePoint time_;
  TimePoint alarm_;
  TimePoint hedge_at_ = TimePoint::max();
  TimePoint look_at_ = TimePoint::max();
  Try* hedge_ = nullptr;
  std::size_t retries_ = 0;
  std::uint32_t shunned_ = 0;  // So many at the front of `failed_on_` get no further try.
  std::uint16_t spans_ = 0;
  std::uint8_t redials_ = 0;
  bool hedged_ = false;
  bool sent_ = false;
  bool non_retryable_ = false;
  boost::container::small_vector<const Replica*, 3> failed_on_;
  std::optional<Error> failure_;
};

}  // namespace

Result<Try*> run_call(CallPolicy& policy, Try& first, Try& second, Deadline deadline,
                      const CallOptions& options) {
  GroupState& group = policy.group;
  ++group.stats.calls;
  GroupCall call(policy, first, second, std::min(deadline.time(), group.scheduler->running().deadline),
                 options);
  if (Try* winner = call.run()) return winner;
  ++group.stats.failed;
  return call.failure();
}

}  // namespace mt::detail
