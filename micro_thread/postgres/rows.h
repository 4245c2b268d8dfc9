#pragma once

#include <micro_thread/postgres/detail/convert.h>

#include <memory>
#include <tuple>

namespace mt::detail::postgres {

struct Table;
class RowCollector;

/// The one type, or a tuple of several.
template <class... T>
struct Record {
  using Type = std::tuple<T...>;
};
template <class T>
struct Record<T> {
  using Type = T;
};

}  // namespace mt::detail::postgres

namespace mt::postgres {

/// One row of a result. It keeps that alive, and may go to any thread.
///
/// A value converts to `std::string` (any type, as text), a number, `bool`, a `std::chrono::sys_time` or
/// `std::vector<std::byte>`; an array to a vector of those; and NULL to a `std::optional`. If it does not
/// fit, the Error's `peer()` is the column's name.
class Row {
 public:
  /// The number of columns.
  [[nodiscard]] std::size_t size() const noexcept;

  /// The value of a column, counting from 0.
  template <class T, std::integral Index>
  [[nodiscard]] Result<T> get(Index column) const {
    T value{};
    if (auto read = read_into(static_cast<std::size_t>(column), value); !read) return read.error();
    return Result<T>(tl::in_place, std::move(value));
  }
  /// The value of the one column that has that name.
  template <class T>
  [[nodiscard]] Result<T> get(std::string_view name) const {
    const Result<std::size_t> column = find(name);
    if (!column) return column.error();
    return get<T>(*column);
  }

  /// All its columns: one value, or a tuple.
  template <class... T>
  [[nodiscard]] Result<typename detail::postgres::Record<T...>::Type> as() const {
    if (size() != sizeof...(T)) return wrong_width();
    if constexpr (sizeof...(T) == 1) {
      return get<T...>(0);
    } else {
      std::tuple<T...> values{};
      Result<void> read;
      std::size_t column = 0;
      std::apply([&](T&... value) { (void)((read = read_into(column++, value)) && ...); }, values);
      if (!read) return read.error();
      return values;
    }
  }

 private:
  friend class Rows;
  Row(std::shared_ptr<const detail::postgres::Table> table, std::size_t index) noexcept
      : table_(std::move(table)), index_(index) {}

  template <class T>
  Result<void> read_into(std::size_t column, T& value) const {
    if (column >= size()) return wrong_width();
    const detail::postgres::Misfit misfit = detail::postgres::convert(field(column), value);
    if (misfit) return blame(column, misfit);
    return {};
  }
  [[nodiscard]] detail::postgres::Field field(std::size_t column) const noexcept;
  [[nodiscard]] Result<std::size_t> find(std::string_view name) const noexcept;
  [[nodiscard]] Error blame(std::size_t column, const detail::postgres::Misfit& misfit) const noexcept;
  [[nodiscard]] Error wrong_width() const noexcept;

  std::shared_ptr<const detail::postgres::Table> table_;
  std::size_t index_;
};

/// What a statement gave. Copies are cheap, and may go to any thread.
class Rows {
 public:
  /// Walks the rows.
  class Iterator {
   public:
    using value_type = Row;                  ///< What it gives.
    using difference_type = std::ptrdiff_t;  ///< For ranges.

    Iterator() noexcept = default;
    Iterator(const Rows& rows, std::size_t index) noexcept : rows_(&rows), index_(index) {}
    Row operator*() const noexcept { return (*rows_)[index_]; }
    Iterator& operator++() noexcept { return *this = {*rows_, index_ + 1}; }
    Iterator operator++(int) noexcept { return std::exchange(*this, {*rows_, index_ + 1}); }
    bool operator==(const Iterator& other) const noexcept { return index_ == other.index_; }

   private:
    const Rows* rows_ = nullptr;
    std::size_t index_ = 0;
  };

  /// The number of rows.
  [[nodiscard]] std::size_t size() const noexcept;
  /// Whether there is no row.
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  /// Aborts past the end.
  [[nodiscard]] Row operator[](std::size_t index) const noexcept;
  /// An iterator to the first row.
  [[nodiscard]] Iterator begin() const noexcept { return {*this, 0}; }
  /// An iterator past the last row.
  [[nodiscard]] Iterator end() const noexcept { return {*this, size()}; }

  /// The names of its columns.
  [[nodiscard]] std::vector<std::string> columns() const;
  /// The rows that the statement inserted, changed, deleted or selected.
  [[nodiscard]] std::uint64_t affected() const noexcept;

  /// Its only row, as `Row::as` gives it. Fails with `Code::no_rows` or `Code::too_many_rows`.
  template <class... T>
  [[nodiscard]] Result<typename detail::postgres::Record<T...>::Type> one() const {
    if (size() != 1) return Error(empty() ? Code::no_rows : Code::too_many_rows, "read the row").with_sent();
    return (*this)[0].template as<T...>();
  }

  /// Every row, each as `Row::as` gives it.
  template <class... T>
  [[nodiscard]] Result<std::vector<typename detail::postgres::Record<T...>::Type>> all() const {
    std::vector<typename detail::postgres::Record<T...>::Type> records;
    records.reserve(size());
    for (const Row& row : *this) {
      auto record = row.as<T...>();
      if (!record) return record.error();
      records.push_back(std::move(*record));
    }
    return records;
  }

 private:
  friend class detail::postgres::RowCollector;

  std::shared_ptr<const detail::postgres::Table> table_;
};

}  // namespace mt::postgres
