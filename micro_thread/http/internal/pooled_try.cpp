#include <micro_thread/http/internal/pooled_try.h>

#include <micro_thread/http/internal/client_span.h>
#include <micro_thread/http/internal/http1_exchange.h>
#include <micro_thread/net/tls_error.h>

namespace mt::detail::http {

void PooledTry::start() {
  need = shared_.moves.need;
  status_ = 0;
  // A streamed request may have no deadline, but it must not wait in line for ever.
  full_deadline_ =
      std::exchange(deadline, std::min(deadline, saturating_add(started, shared_.call.timing.patience)));
  // So that a connection that the server has closed is not handed out.
  replica->group.scheduler->refresh_events(started);
  Pool& pool = own_replica().pool();
  Lease lease = pool.try_take(need);
  if (!lease) return pool.wait_for_slot(*this);
  lease_ = std::move(lease);
  sent = lease_.is_connected();
  wants_to_proceed = true;
}

void PooledTry::on_granted(Lease lease) noexcept {
  leave_dial();
  lease_ = std::move(lease);
  sent = lease_.is_connected();
  ask_to_proceed();
}

void PooledTry::on_refused(const Error& why) noexcept {
  leave_dial();
  non_retryable = is_certificate_failure(why);
  fail(why);
}

void PooledTry::proceed(bool may_park) {
  lease_.drop_if_stale();
  if (!lease_.is_connected()) return start_dial();
  deadline = full_deadline_;
  if (may_park) return exchange();
  Result<Task<>> child = spawn(
      [this] {
        try {
          exchange();
        } catch (const std::bad_alloc&) {
          blameless = true;
          fail(Error(std::errc::not_enough_memory, "recv"));
        }
      },
      {.name = "http try"});
  if (!child) return exchange();  // Better to go without the hedge.
  child_ = std::move(*child);
}

void PooledTry::start_dial() {
  sent = false;
  Lease slot = std::move(lease_);
  if (replica->outage()) return on_refused(*replica->outage());
  const Result<Dial*> dial = own_replica().dial_for(*this, std::move(slot));
  if (!dial) {
    blameless = true;
    return fail(dial.error());
  }
  dial_ = *dial;
  if (need == Need::any) own_replica().pool().wait_for_spare(*this);
}

void PooledTry::leave_dial() noexcept {
  if (dial_ != nullptr) own_replica().leave(*std::exchange(dial_, nullptr));
}

void PooledTry::withdraw() noexcept {
  unlink();
  if (dial_ != nullptr) step = dial_->step;
  leave_dial();
  // A child that has not started finds no connection.
  if (lease_) sent = false;
  lease_.give_back();
  is_withdrawn_ = true;
  child_ = {};
  is_withdrawn_ = false;
}

void PooledTry::exchange() {
  if (!lease_) return;
  if (answer_.response.status != 0) answer_ = {};
  const std::shared_ptr<const Route> route = own_replica().route();
  std::optional<RequestScope> inside_span;
  if (span != nullptr) inside_span.emplace(context_inside(*span));
  const std::optional<Mishap> mishap =
      run_exchange(std::move(lease_), shared_.call, route, deadline, answer_);
  status_ = answer_.response.status;
  if (mishap) return on_mishap(*mishap);
  if (is_withdrawn_) return;
  is_server_failure(answer_.response.status) ? on_server_failure() : finish();
}

void PooledTry::describe(SpanRecord& its_span, const Error* /*failure*/) const {
  describe_request(its_span, shared_.call, own_replica().route()->origin, status_);
}

void PooledTry::on_mishap(const Mishap& mishap) noexcept {
  const Error& why = mishap.error;
  sent = why.may_have_been_sent();
  // The policy ends a try that is out of time or cancelled, as it judges those in its own way.
  if (is_withdrawn_ || replica->group.scheduler->running().sees_cancel() ||
      (why == Errc::timed_out && now() >= deadline)) {
    if (mishap.kind != Mishap::Kind::caller) step = why.step() == "send" ? "send" : "recv";
    return;
  }
  switch (mishap.kind) {
    case Mishap::Kind::unseen:
      shared_.moves.on_unseen();
      blameless = true;
      break;
    case Mishap::Kind::shed: blameless = true; break;
    case Mishap::Kind::stale:  // As if unsent, so that it costs no retry.
      if (!shared_.moves.on_stale()) break;
      shared_.was_sent = std::exchange(sent, false) || shared_.was_sent;
      blameless = true;
      break;
    case Mishap::Kind::connection: non_retryable = is_certificate_failure(why); break;
    case Mishap::Kind::response:
      non_retryable = true;
      blameless = why == Errc::too_large;
      break;
    case Mishap::Kind::caller:
      non_retryable = blameless = true;
      error = why;  // With its own peer.
      return finish();
  }
  fail(why);
}

void PooledTry::on_server_failure() noexcept {
  const mt::http::Response& response = answer_.response;
  non_retryable = response.status == 500;
  shuns_replica = response.header("retry-after").has_value();  // It speaks only for the server that sent it.
  shared_.last_failure = std::move(answer_);
  fail(Error(std::errc::io_error, "recv"));
}

}  // namespace mt::detail::http
