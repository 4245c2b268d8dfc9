// Which replica a stream gets, when it moves to another, and how it ends.

#include <micro_thread/client/internal/call_timeout.h>
#include <micro_thread/grpc/internal/streaming_call.h>

#include <micro_thread/grpc/internal/session_set.h>
#include <micro_thread/span/detail/conventions.h>

namespace mt::detail::grpc {
namespace {

constexpr const char* waiting_in_line = "wait for a connection";

/// A stream's failure, in the form in which Health takes one.
struct FailedStream final : Try {
  void start() override {}
  void withdraw() noexcept override {}
};

}  // namespace

Result<void> StreamingCall::open(const Message* only, Deadline deadline, const mt::grpc::Metadata& metadata) {
  GroupState& state = group().group;
  ++state.stats.calls;
  due_ = std::min(deadline.time(), state.scheduler->running().deadline);
  Result<void> opened = prepare(only, metadata);
  if (opened) opened = find_connection();
  if (!opened && !has_ended_) stop(opened.error());
  // What a server has answered is for `read` to tell, however soon it came.
  if (outcome_ && (!opened || !outcome_->may_have_been_sent())) return fail_fairly(*outcome_);
  return {};
}

Result<void> StreamingCall::prepare(const Message* only, const mt::grpc::Metadata& metadata) {
  if (auto added = request.add_metadata(metadata); !added) return added;
  if (only == nullptr) return {};
  OutgoingMessage message;
  if (auto prepared = message.prepare(*only, setup->options.max_send, request.gzip); !prepared)
    return prepared;
  kept_.resize(message.size());
  message.write(kept_.data());
  has_closed_write_ = true;
  return {};
}

Result<void> StreamingCall::find_connection() {
  Group& policy = group();
  Scheduler& scheduler = *policy.group.scheduler;
  if (auto begun = begin_wait("call"); !begun) return begun;
  // It may last for ever, but it must not wait in line for ever.
  const TimePoint began = now();
  const TimePoint limit =
      due_ != TimePoint::max() ? due_ : saturating_add(began, effective_timeout(setup->options.timeout));
  policy.discovery.start();
  if (policy.balancer.replicas().empty()) {
    if (auto found = policy.discovery.wait_for_replicas(limit); !found) return found;
  }
  if (now() >= due_) return Error(Errc::timed_out, "call");
  policy.budget.earn(policy.group.options);
  const Balancer::Choice choice = choose_first();
  if (choice.replica == nullptr) return policy.refuse_for_want_of_a_replica(choice.is_too_late);
  ring = [](Alarm& alarm) noexcept {
    auto& call = static_cast<StreamingCall&>(alarm);
    call.stop(Error(Errc::timed_out, call.due_ != TimePoint::max() ? "call" : waiting_in_line));
  };
  if (due_ != TimePoint::max()) scheduler.timers().arm(*this, due_);
  place(*choice.replica);

  while (is_waiting()) {
    const TimePoint time = now();
    if (time >= limit) return Error(Errc::timed_out, waiting_in_line);
    const Duration patience = chosen_->connect_patience(limit - began, !key_.empty());
    const TimePoint look = saturating_add(time, std::max(patience, (time - began) / 2));
    if (const Result<void> woken = wait(changed_, waiting_in_line, std::min(look, limit)); !woken) {
      if (woken.error() == Errc::cancelled) return Error(Errc::cancelled, waiting_in_line);
      reconsider();
    }
  }
  return {};
}

Balancer::Choice StreamingCall::choose(std::span<const Replica* const> tried) noexcept {
  const TimePoint time = now();
  return group().balancer.choose(
      {{.idempotent = request.is_idempotent, .key = key_}, due_ - time, time, tried});
}

// The balancer's load is of unary calls, so by that alone one slow call would send a whole burst of streams
// to another replica, for as long as they last.
Balancer::Choice StreamingCall::choose_first() noexcept {
  const auto load_of = [](Replica* one) { return static_cast<SessionSet*>(one)->stream_load(); };
  const Balancer::Choice first = choose({});
  if (group().group.options.balance != Balance::least_loaded || first.replica == nullptr || first.is_trial ||
      load_of(first.replica) == 0)
    return first;
  const Replica* const taken = first.replica;
  Replica* other = choose({&taken, 1}).replica;
  if (other == nullptr || load_of(other) >= load_of(first.replica)) return first;
  // One that fails its streams has few.
  const bool is_sound = !other->health.ejected && group().balancer.health().excess_errors(*other) == 0 &&
                        !other->is_stalled(due_ - now(), false, now());
  return is_sound ? Balancer::Choice{other} : first;
}

void StreamingCall::reconsider() {
  const auto is_stalled = [&](const Replica& one) {
    return one.is_stalled(due_ - placed_at_, !key_.empty(), now());
  };
  if (!is_waiting() || !is_stalled(*chosen_)) return;
  std::vector<const Replica*> avoided = tried_;
  avoided.push_back(chosen_.get());
  Replica* better = choose(avoided).replica;
  if (better == nullptr || is_stalled(*better)) return;
  abandon();
  Link<Exchange>::unlink();
  ++group().group.stats.moves;
  place(*better);
}

void StreamingCall::place(Replica& replica) noexcept try {
  if (span_) end_sending(failure_.value_or(Error(Errc::timed_out, waiting_in_line)));
  clear();
  if (!kept_.empty()) send(kept_);
  if (has_closed_write_) end();
  chosen_ = &replica;
  placed_at_ = now();
  span_ = begin_client_span(request.context);
  span_id_ = span_ ? span_->ids.span : 0;
  ++replica.tries;
  begin(static_cast<SessionSet&>(replica), placed_at_, due_);
  if (!is_waiting()) return;
  // With no deadline, the alarm is free to bound this wait.
  if (!armed())
    group().group.scheduler->timers().arm(*this,
                                          saturating_add(now(), effective_timeout(setup->options.timeout)));
  if (!tried_.empty()) static_cast<SessionSet&>(*chosen_).watch_streams();  // `open` may have returned.
} catch (const std::bad_alloc&) {
  stop(Error(std::errc::not_enough_memory, "send"));
}

void StreamingCall::on_placed() noexcept {
  if (due_ == TimePoint::max() && armed()) group().group.scheduler->timers().cancel(*this);
  changed_.notify_all();
}

void StreamingCall::on_head() noexcept {
  has_headers_ = true;
  stop_keeping();
  chosen_->on_answer();
  // An ejected replica need not wait for the end of the stream that tests it.
  if (chosen_->health.ejected) tell_health(Verdict::answered);
  changed_.notify_all();
}

void StreamingCall::tell_health(Verdict verdict) noexcept {
  Health& health = group().balancer.health();
  if (verdict == Verdict::answered) return health.on_untimed_success(*chosen_, placed_at_, now());
  if (verdict == Verdict::blameless || verdict == Verdict::late) return;
  ++chosen_->failures;
  // Streams that a broken connection ends long after they began are one failure, and not many.
  if (verdict == Verdict::unseen || (has_headers_ && !is_status(*failure_))) return;
  FailedStream one;
  one.replica = chosen_;
  one.started = placed_at_;
  one.error = failure_;
  health.on_failure(one, now());
}

void StreamingCall::on_end(Verdict verdict) noexcept {
  if (reply_.has_head()) chosen_->on_answer();
  tell_health(verdict);
  was_seen_ = was_seen_ || (failure_ && failure_->may_have_been_sent());
  const bool may_go_on =
      verdict == Verdict::unseen || (verdict == Verdict::transient && request.is_idempotent);
  // Not from here, which may be the scheduler's loop or inside nghttp2.
  if (may_go_on && can_move_ && *failure_ != Errc::closed)
    return static_cast<SessionSet&>(*chosen_).move_soon(*this);
  settle(failure_, verdict == Verdict::answered);
}

Replica* StreamingCall::choose_again(bool is_retry) {
  Group& policy = group();
  if (is_retry && retries_ >= policy.group.options.retries) return nullptr;
  if (std::ranges::find(tried_, chosen_.get()) == tried_.end()) {
    tried_owners_.push_back(chosen_);
    tried_.push_back(chosen_.get());
  }
  Replica* next = choose(tried_).replica;
  if (next == nullptr && (is_retry || redials_++ < policy.most_redials)) next = choose({}).replica;
  if (next == nullptr || (is_retry && !policy.budget.spend_on_retry(policy.group))) return nullptr;
  if (is_retry) ++retries_;
  ++(is_retry ? policy.group.stats.retries : policy.group.stats.moves);
  return next;
}

void StreamingCall::move() noexcept try {
  Replica* next = can_move_ ? choose_again(failure_->may_have_been_sent()) : nullptr;
  next != nullptr ? place(*next) : settle(failure_);
} catch (const std::bad_alloc&) {
  settle(failure_);
}

void StreamingCall::stop(const Error& why) noexcept {
  was_seen_ = abandon() || was_seen_;
  Link<Exchange>::unlink();
  settle(why);
}

void StreamingCall::end_sending(const std::optional<Error>& failure) noexcept {
  end_span(std::move(span_), [&](SpanRecord& span) {
    describe_server(span, chosen_->target.address, chosen_->target.host);
    if (const std::string& backend = group().group.options.name; !backend.empty())
      span.set("peer.service", backend);
    if (failure && *failure != Errc::cancelled) span.fail(*failure);
    describe_grpc(span, request.method.path,
                  static_cast<int>(failure ? mt::grpc::code_of(*failure) : Code::ok));
  });
}

void StreamingCall::settle(const std::optional<Error>& failure, bool is_answer) noexcept {
  GroupState& state = group().group;
  has_ended_ = true;
  if (span_) end_sending(failure);
  if (failure) outcome_ = request.named(failure->with_sent(was_seen_));
  if (!is_answer) ++state.stats.failed;
  group().count(request.method.path, failure ? mt::grpc::code_of(*failure) : Code::ok);
  if (armed()) state.scheduler->timers().cancel(*this);
  stop_keeping();
  changed_.notify_all();
  has_room_.notify_all();
}

}  // namespace mt::detail::grpc
