#pragma once

#include <libpq-fe.h>
#include <micro_thread/postgres/internal/statement.h>
#include <micro_thread/postgres/internal/table.h>

namespace mt::detail::postgres {

using mt::postgres::Rows;

/// Takes a statement's rows one at a time, so that a result is refused as soon as it is past its limit.
class RowCollector {
 public:
  RowCollector(const Statement& statement, std::size_t limit) noexcept
      : statement_(statement), limit_(limit) {}

  /// Fails at the limit, or if the visitor does.
  [[nodiscard]] Result<void> add_row(const PGresult& result);
  /// Takes the result that follows the last row.
  void end(PGresult& result);
  [[nodiscard]] Rows rows() const noexcept;

 private:
  Table& table(const PGresult& result);

  const Statement& statement_;
  std::size_t limit_;
  std::shared_ptr<Table> table_;
};

}  // namespace mt::detail::postgres
