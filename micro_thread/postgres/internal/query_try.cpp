#include <micro_thread/postgres/internal/query_try.h>

#include <micro_thread/postgres/internal/client_span.h>

namespace mt::detail::postgres {

void QueryTry::proceed(bool may_park) {
  if (may_park && owner_.balancer.replicas().size() == 1) return exchange();
  const auto body = [this] {
    try {
      exchange();
    } catch (const std::bad_alloc&) {
      blameless = true;
      fail(Error(std::errc::not_enough_memory, "query"));
    }
  };
  Result<Task<>> child = spawn(body, {.name = "postgres try"});
  if (!child) return exchange();  // Better to go without the hedge.
  child_ = std::move(*child);
}

void QueryTry::withdraw() noexcept { child_ = {}; }

std::string_view QueryTry::name() const noexcept {
  return statement_ != nullptr ? shown_name(statement_->query.sql()) : std::string_view();
}

void QueryTry::describe(SpanRecord& its_span, const Error* failure) const {
  describe_statement(its_span, name(), failure == nullptr && !answer ? &answer.error() : nullptr);
}

void QueryTry::exchange() {
  ServerPointer server(static_cast<Server*>(replica.get()));
  Result<SessionPool::Lease> lease = server->acquire(deadline);
  if (!lease) {
    // Any other failure was a dial's, and the policy knows of that.
    non_retryable = blameless = lease.failed_with(Errc::full);
    return give_up(lease.error());
  }
  Borrowed own(std::move(server), std::move(*lease));
  if (statement_ != nullptr) answer = owner_.run(own, *statement_, deadline, sent);
  if (!answer) [[unlikely]] {
    const PGTransactionStatusType state = own.session().connection.state();
    if (state == PQTRANS_ACTIVE || state == PQTRANS_UNKNOWN) {
      non_retryable = blameless =
          answer.failed_with(Errc::too_large) || answer.failed_with(std::errc::not_supported);
      return give_up(std::exchange(answer, {}).error());
    }
  }
  if (keeps_session_) {
    borrowed.emplace(std::move(own));
  } else if (auto checked = check_no_transaction(own.session()); !checked) {
    answer = checked.error();
  }
  finish();
}

void QueryTry::give_up(const Error& why) noexcept {
  // The policy ends a try that is out of time or cancelled, as it judges those in its own way.
  if (replica->group.scheduler->running().sees_cancel() || (why == Errc::timed_out && now() >= deadline))
    return;
  fail(why);
}

}  // namespace mt::detail::postgres
