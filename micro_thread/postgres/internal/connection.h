#pragma once

#include <micro_thread/postgres/internal/errors.h>
#include <micro_thread/postgres/internal/login.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail::postgres {

struct ClearResult {
  void operator()(PGresult* result) const noexcept { PQclear(result); }
};
using ResultPointer = std::unique_ptr<PGresult, ClearResult>;

/// libpq's connection, with waits that park. It makes no call of libpq's that blocks.
///
/// Its socket stays registered, level-triggered, as libpq does not tell whether it has read all that there
/// was.
class Connection final : Watcher {
 public:
  explicit Connection(const Endpoint& peer) noexcept : peer_(peer) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { close(); }

  [[nodiscard]] Result<void> open(const Keywords& keywords, Duration user_timeout, Deadline deadline);
  void close() noexcept;

  [[nodiscard]] PGconn* get() const noexcept { return connection_; }
  [[nodiscard]] const Endpoint& peer() const noexcept { return peer_; }
  /// `PQTRANS_ACTIVE` while a command is under way, and `PQTRANS_UNKNOWN` once it has failed or is closed.
  [[nodiscard]] PGTransactionStatusType state() const noexcept { return PQtransactionStatus(connection_); }
  /// Whether the server has sent nothing since the last command ended, not even its goodbye.
  [[nodiscard]] bool is_quiet() noexcept;

  /// Takes what a `PQsend` function returned, and parks until all has left. Any failure closes it.
  [[nodiscard]] Result<void> finish_sending(int status, Deadline deadline);
  /// Null once the command has ended. After a timeout or a cancel it may be called again.
  [[nodiscard]] Result<ResultPointer> next_result(Deadline deadline, Duration patience = Duration::max());
  /// Asks the server to stop the command, and waits until it has got that.
  [[nodiscard]] Result<void> request_cancel();

  /// What reports say that it is doing.
  std::string_view doing;

 private:
  [[nodiscard]] Result<void> wait(std::uint32_t events, Deadline deadline, const char* step) noexcept;
  [[nodiscard]] Result<void> read(const char* step) noexcept;
  [[nodiscard]] Error blame(const Error& why) const noexcept;
  void unwatch() noexcept;
  void on_events(std::uint32_t events) noexcept override;
  void on_evicted() noexcept override;

  PGconn* connection_ = nullptr;
  void* tls_ = nullptr;
  Scheduler* scheduler_ = nullptr;  // Null unless it is registered.
  MicroThread* waiter_ = nullptr;
  int fd_ = -1;
  std::uint32_t interest_ = 0;
  Endpoint peer_;
};

}  // namespace mt::detail::postgres
