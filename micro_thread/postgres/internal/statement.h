#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/postgres/detail/visitor.h>
#include <micro_thread/postgres/query.h>

#include <boost/container/small_vector.hpp>
#include <span>

namespace mt::detail::postgres {

using mt::postgres::Query;

/// What to run, and what to do with its rows.
struct Statement {
  const Query& query;
  /// It may be several, and has no parameters. Its rows are dropped.
  bool is_script = false;
  /// If set, it gets the rows one by one.
  const RowVisitor* visit = nullptr;
  /// For each wait on the server.
  Duration patience = Duration::max();
};

/// A query's values, as libpq takes them. It points into the query.
class Parameters {
 public:
  template <class T>
  using List = boost::container::small_vector<T, 8>;

  explicit Parameters(const Query& query);
  /// Fails for what the protocol cannot carry.
  [[nodiscard]] static Result<void> check(const Query& query) noexcept;

  /// Whether each value passes unchanged through the type that the server inferred for it. A prepared
  /// statement keeps those types when a column's changes, and would then round or reword other values in
  /// silence.
  [[nodiscard]] bool fit(std::span<const unsigned> inferred) const noexcept;

  [[nodiscard]] int count() const noexcept { return static_cast<int>(values.size()); }

  List<const char*> values;
  List<int> sizes;
  List<int> formats;
  List<unsigned> types;  ///< The server infers all but bytea.

 private:
  [[nodiscard]] static bool fits(Query::Form form, std::string_view written, unsigned type) noexcept;

  const Query& query_;
};

/// What reports call a statement: its first word, as the rest may hold a secret.
[[nodiscard]] std::string_view shown_name(std::string_view sql) noexcept;

}  // namespace mt::detail::postgres
