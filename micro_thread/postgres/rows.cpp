#include <micro_thread/postgres/rows.h>

#include <micro_thread/base/detail/check.h>
#include <micro_thread/postgres/internal/table.h>

namespace mt::postgres {
namespace {

using detail::postgres::Table;

constexpr const char* column_step = "read the column";

}  // namespace

std::size_t Row::size() const noexcept { return table_ ? table_->columns.size() : 0; }

detail::postgres::Field Row::field(std::size_t column) const noexcept {
  const std::size_t place = index_ * size() + column;
  const Table::Cell cell = table_->cells[place];
  const std::size_t start = place == 0 ? 0 : table_->cells[place - 1].end;
  if (cell.is_null != 0) return {std::nullopt, table_->columns[column].type};
  return {table_->text.view().substr(start, cell.end - start), table_->columns[column].type};
}

Result<std::size_t> Row::find(std::string_view name) const noexcept {
  std::optional<std::size_t> found;
  const auto flaw = [&](const char* reason) {
    return Error(Code::no_such_column, column_step, name).with_reason(reason).with_sent();
  };
  for (std::size_t column = 0; column < size(); ++column) {
    if (table_->columns[column].name != name) continue;
    if (found) return flaw("two have that name; rename one with AS");
    found = column;
  }
  if (!found) return flaw("none has that name");
  return *found;
}

Error Row::blame(std::size_t column, const detail::postgres::Misfit& misfit) const noexcept {
  return Error(misfit.code, column_step, table_->columns[column].name).with_reason(misfit.reason).with_sent();
}

Error Row::wrong_width() const noexcept {
  return Error(Code::no_such_column, "read the row")
      .with_reason("it has another number of them")
      .with_limit(size())
      .with_sent();
}

std::size_t Rows::size() const noexcept { return table_ ? table_->rows : 0; }

Row Rows::operator[](std::size_t index) const noexcept {
  detail::check(index < size(), "a PostgreSQL result has no row with that index");
  return {table_, index};
}

std::vector<std::string> Rows::columns() const {
  std::vector<std::string> names;
  if (!table_) return names;
  for (const Table::Column& column : table_->columns) names.push_back(column.name);
  return names;
}

std::uint64_t Rows::affected() const noexcept { return table_ ? table_->affected : 0; }

}  // namespace mt::postgres
