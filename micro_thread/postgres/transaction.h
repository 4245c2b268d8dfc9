#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/postgres/detail/visitor.h>
#include <micro_thread/postgres/query.h>

namespace mt::detail::postgres {
class OpenTransaction;
struct Statement;
}  // namespace mt::detail::postgres

namespace mt::postgres {

/// A transaction's isolation level.
enum class Isolation : std::uint8_t {
  server_default,   ///< Whatever `default_transaction_isolation` says.
  read_committed,   ///< Each statement sees what was committed before it.
  repeatable_read,  ///< All statements see one snapshot.
  serializable,     ///< As if transactions ran one at a time.
};

/// The options of `Pool::begin`.
struct TransactionOptions {
  Isolation isolation = Isolation::server_default;  ///< Its isolation level.
  bool read_only = false;                           ///< Whether writes are refused.
};

/// What `Pool::begin` gives. It holds a connection until it ends, and is rolled back unless it is committed.
/// A deadline, a cancel or a lost connection ends it too, and later calls fail with `Errc::closed`. One
/// micro-thread may use it at a time.
class Transaction {
 public:
  Transaction(Transaction&& other) noexcept;
  Transaction& operator=(Transaction&& other) noexcept;
  /// It does not wait for the rollback.
  ~Transaction();

  /// Like `Pool::query`, but a statement is never retried.
  template <Parameter... Args>
  [[nodiscard]] Result<Rows> query(std::string_view sql, const Args&... args) {
    return query(Query(sql, args...));
  }
  [[nodiscard]] Result<Rows> query(const Query& query, Deadline deadline = {});
  /// Like `Pool::for_each`.
  template <detail::postgres::VisitsRows F>
  [[nodiscard]] Result<void> for_each(const Query& query, F&& visit, Deadline deadline = {}) {
    return visit_rows(query, detail::postgres::as_visitor(visit), deadline);
  }
  /// Like `Pool::run_script`.
  [[nodiscard]] Result<void> run_script(std::string_view sql, Deadline deadline = {});

  /// Commits, and ends the transaction. Fails with `Code::failed_transaction` if a statement has failed.
  /// After a lost connection or a timeout that `may_have_been_sent()`, it is not known whether the server has
  /// committed.
  [[nodiscard]] Result<void> commit(Deadline deadline = {});
  /// Rolls back, and ends the transaction.
  [[nodiscard]] Result<void> rollback(Deadline deadline = {});

 private:
  friend class Pool;
  explicit Transaction(std::unique_ptr<detail::postgres::OpenTransaction> open) noexcept;

  [[nodiscard]] Result<void> visit_rows(const Query& query, detail::postgres::RowVisitor visit,
                                        Deadline deadline);
  [[nodiscard]] Result<Rows> run(const detail::postgres::Statement& statement, Deadline deadline);

  std::unique_ptr<detail::postgres::OpenTransaction> open_;
};

}  // namespace mt::postgres
