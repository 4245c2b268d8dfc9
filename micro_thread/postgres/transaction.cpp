#include <micro_thread/postgres/transaction.h>

#include <micro_thread/postgres/internal/pool_state.h>

namespace mt::postgres {

using detail::postgres::Group;
using detail::postgres::OpenTransaction;
using detail::postgres::Statement;

Transaction::Transaction(std::unique_ptr<OpenTransaction> open) noexcept : open_(std::move(open)) {}
Transaction::Transaction(Transaction&&) noexcept = default;
Transaction& Transaction::operator=(Transaction&&) noexcept = default;
Transaction::~Transaction() = default;

Result<Rows> Transaction::run(const Statement& statement, Deadline deadline) {
  if (!open_)
    return detail::fail_fairly(Error(Errc::closed, "query").with_reason("the transaction has ended"));
  Group& group = *open_->group;
  if (!group.is_on_its_scheduler()) return Error(Errc::wrong_scheduler, "query");
  if (open_->is_busy) return detail::fail_fairly(Error(Errc::busy, "query"));
  if (auto checked = detail::postgres::Parameters::check(statement.query); !checked)
    return detail::fail_fairly(checked.error());
  Statement timed = statement;
  if (statement.visit == nullptr) deadline = group.with_default(deadline);
  timed.patience = group.patience(deadline);

  // Also for a visitor that throws. Once the server has left the transaction, a later statement would be
  // committed by itself.
  const auto end_call = [](Transaction* self) {
    self->open_->is_busy = false;
    const PGTransactionStatusType state = self->open_->borrowed.session().connection.state();
    if (state != PQTRANS_INTRANS && state != PQTRANS_INERROR) self->open_.reset();
  };
  std::unique_ptr<Transaction, void (*)(Transaction*)> under_way(this, end_call);
  open_->is_busy = true;
  // So that a caller whose time is up sends nothing, and above all no COMMIT.
  if (auto begun = detail::begin_timed_wait(deadline, "query"); !begun) {
    under_way.reset();
    open_.reset();
    return begun.error();
  }
  return group.run_in_own_span(open_->borrowed, timed, deadline, !open_->is_read_only);
}

Result<Rows> Transaction::query(const Query& query, Deadline deadline) { return run({query}, deadline); }

Result<void> Transaction::visit_rows(const Query& query, detail::postgres::RowVisitor visit,
                                     Deadline deadline) {
  return run({query, false, &visit}, deadline).map([](const Rows&) {});
}

Result<void> Transaction::run_script(std::string_view sql, Deadline deadline) {
  const Query script(sql);
  return run({script, true}, deadline).map([](const Rows&) {});
}

Result<void> Transaction::commit(Deadline deadline) {
  // The server would answer a COMMIT with success, and roll back.
  if (open_ && open_->group->is_on_its_scheduler() && !open_->is_busy &&
      open_->borrowed.session().connection.state() == PQTRANS_INERROR) {
    open_.reset();
    return Error(Code::failed_transaction, "commit")
        .with_reason("a statement has failed, so it is rolled back");
  }
  return run_script("COMMIT", deadline).map_error([](const Error& why) { return why.with_step("commit"); });
}

Result<void> Transaction::rollback(Deadline deadline) {
  return open_ ? run_script("ROLLBACK", deadline) : Result<void>();
}

}  // namespace mt::postgres
