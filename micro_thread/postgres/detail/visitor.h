#pragma once

#include <micro_thread/base/function_ref.h>
#include <micro_thread/postgres/rows.h>

namespace mt::detail::postgres {

using RowVisitor = FunctionRef<Result<void>(const mt::postgres::Row&)>;

/// A function of a row that returns `void` or `Result<void>`.
template <class F>
concept VisitsRows = std::same_as<ResultOf<F&, const mt::postgres::Row&>, Result<void>>;

template <class F>
auto as_visitor(F& visit) {
  return [&visit](const mt::postgres::Row& row) { return invoke_as_result(visit, row); };
}

}  // namespace mt::detail::postgres
