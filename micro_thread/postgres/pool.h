#pragma once

// The PostgreSQL client. Link libmt-postgres.

#include <micro_thread/postgres/pool_options.h>
#include <micro_thread/postgres/transaction.h>

namespace mt::detail::postgres {
class PoolState;
}  // namespace mt::detail::postgres

namespace mt::postgres {

/// A bounded pool of connections to a database. Each statement borrows one, and callers wait in order when
/// none is free. A deadline or a cancel also stops the statement on the server. Copies share the pool. Calls
/// and transactions that are under way when the last copy goes still finish.
///
/// It may be made anywhere. It then belongs to the first scheduler that calls it: use and destroy it there,
/// or after that has ended.
class Pool {
 public:
  /// The type of its options, for `App::client`.
  using Options = PoolOptions;

  /// Connects to nothing yet. Throws BadResult for a bad option.
  explicit Pool(const PoolOptions& options);
  /// With that connection string, and the default options.
  explicit Pool(std::string_view url);
  // A move copies, so no Pool is ever empty.
  Pool(const Pool&) = default;
  Pool& operator=(const Pool&) = default;

  /// Runs one statement, in a transaction of its own.
  template <Parameter... Args>
  [[nodiscard]] Result<Rows> query(std::string_view sql, const Args&... args) const {
    return query(Query(sql, args...));
  }
  /// The same, with a deadline and options. Once the statement may have run, it is sent again only if
  /// `options.idempotent` is set.
  [[nodiscard]] Result<Rows> query(const Query& query, Deadline deadline = {},
                                   const CallOptions& options = {}) const;

  /// Calls `visit(const Row&)` for each row as it comes, so a result of any size takes little memory. `visit`
  /// may park, and stops the query by returning an Error. With no deadline, the default timeout is for each
  /// wait on the server.
  template <detail::postgres::VisitsRows F>
  [[nodiscard]] Result<void> for_each(const Query& query, F&& visit, Deadline deadline = {}) const {
    return visit_rows(query, detail::postgres::as_visitor(visit), deadline);
  }

  /// Runs statements that have no parameters, such as a schema's, as one transaction. Their rows are dropped.
  [[nodiscard]] Result<void> run_script(std::string_view sql, Deadline deadline = {}) const;

  /// Begins a transaction, which holds a connection until it ends.
  [[nodiscard]] Result<Transaction> begin(const TransactionOptions& options = {},
                                          Deadline deadline = {}) const;

  /// Applies new options to later calls. A new URL or password gets new connections, and what is under way
  /// finishes on the old ones. On failure nothing changes.
  Result<void> configure(const PoolOptions& options);
  /// The counters, and each server's state. Call it on the pool's scheduler.
  [[nodiscard]] BackendStats stats() const;

 private:
  [[nodiscard]] Result<void> visit_rows(const Query& query, detail::postgres::RowVisitor visit,
                                        Deadline deadline) const;

  std::shared_ptr<detail::postgres::PoolState> state_;
};

}  // namespace mt::postgres
