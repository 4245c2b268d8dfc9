#include <micro_thread/postgres/internal/row_collector.h>

#include <micro_thread/base/detail/block_cache.h>

#include <charconv>

namespace mt::detail::postgres {

Table& RowCollector::table(const PGresult& result) {
  if (table_) return *table_;
  table_ = std::allocate_shared<Table>(BlockAllocator<Table>());
  for (int column = 0; column < PQnfields(&result); ++column)
    table_->columns.push_back({PQfname(&result, column), PQftype(&result, column)});
  return *table_;
}

Result<void> RowCollector::add_row(const PGresult& result) {
  if (statement_.is_script) return {};
  Table& into = table(result);
  for (int column = 0; std::cmp_less(column, into.columns.size()); ++column) {
    const auto size = static_cast<std::size_t>(PQgetlength(&result, 0, column));
    if (into.text.size() + size + (into.cells.size() + 1) * sizeof(Table::Cell) > limit_)
      return Error(Errc::too_large, "recv")
          .with_reason("it is past max_response; see for_each")
          .with_limit(limit_)
          .with_sent();
    // Its own doubling could take it to twice the limit.
    if (into.text.size() + size > into.text.capacity() && into.text.capacity() > limit_ / 2)
      into.text.reserve(limit_);
    into.text.append({PQgetvalue(&result, 0, column), size});
    into.cells.push_back(
        {into.text.size() & (UINT64_MAX >> 1U), size == 0 && PQgetisnull(&result, 0, column) != 0});
  }
  ++into.rows;
  if (statement_.visit == nullptr) return {};
  Result<void> visited = (*statement_.visit)(rows()[0]);
  table_.reset();  // The visitor may have kept the row.
  return visited;
}

void RowCollector::end(PGresult& result) {
  if (statement_.is_script) return;
  const std::string_view count = PQcmdTuples(&result);
  std::from_chars(count.data(), count.data() + count.size(), table(result).affected);
}

Rows RowCollector::rows() const noexcept {
  Rows made;
  made.table_ = table_;
  return made;
}

}  // namespace mt::detail::postgres
