#pragma once

#include <micro_thread/postgres/internal/connection.h>
#include <micro_thread/postgres/internal/row_collector.h>
#include <micro_thread/postgres/internal/statement_cache.h>

namespace mt::detail::postgres {

/// What one pool's sessions have done.
struct SessionCounts {
  std::uint64_t statements = 0;
  std::uint64_t prepares = 0;
  std::uint64_t cancels = 0;
  std::uint64_t rollbacks = 0;
  std::size_t open = 0;
};

/// Runs statements on one connection.
class Session {
 public:
  enum class Settled : std::uint8_t { clean, spoiled, silent };

  Session(const Endpoint& peer, std::shared_ptr<SessionCounts> counts) noexcept
      : connection(peer), counts_(std::move(counts)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { counts_->open -= is_counted_ ? 1 : 0; }

  [[nodiscard]] Result<void> open(const Keywords& keywords, Duration user_timeout, Deadline deadline);

  /// Sets `sent` as the statement itself leaves. After a deadline, a cancel or a failure to take a row, the
  /// statement is still under way.
  [[nodiscard]] Result<Rows> run(const Statement& statement, const PoolOptions& options, Deadline deadline,
                                 bool& sent);
  /// Runs SQL of the client's own, which gives no rows.
  [[nodiscard]] Result<void> command(const char* sql, Deadline deadline);

  /// Stops the statement that is under way, and rolls back, inside the caller's deadline.
  [[nodiscard]] Settled settle();
  /// Whether the next borrower may have it as it is.
  [[nodiscard]] bool is_clean() const noexcept { return connection.state() == PQTRANS_IDLE && !is_spoiled_; }

  Connection connection;
  const TimePoint born = now();

 private:
  [[nodiscard]] Result<void> prepare(StatementCache::Entry& entry, const Parameters& parameters,
                                     Deadline deadline);
  [[nodiscard]] Result<Rows> execute(const Statement& statement, const Parameters& parameters,
                                     const char* name, std::size_t max_response, Deadline deadline);
  [[nodiscard]] Result<void> await_end(int send_status, Deadline deadline);
  [[nodiscard]] Result<void> read_results(RowCollector* rows, Deadline deadline,
                                          Duration patience = Duration::max());

  std::shared_ptr<SessionCounts> counts_;
  StatementCache cache_;
  std::vector<unsigned> described_;  // The types of the parameters of the statement that is being prepared.
  bool is_counted_ = false;
  bool is_spoiled_ = false;
  bool may_be_stale_ = false;  // Of the last statement that failed.
};

}  // namespace mt::detail::postgres
