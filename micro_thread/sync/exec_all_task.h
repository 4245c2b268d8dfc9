#pragma once

#include <micro_thread/sync/detail/fan_out.h>

#include <ranges>
#include <tuple>
#include <vector>

namespace mt {

/// The options of `exec_all_task`.
struct ExecOptions {
  /// How many tasks may run at once. Zero means all.
  std::size_t max_parallel = 0;
};

/// Calls `task(item)` for every item, each in a joined child, and returns one Result an item, in order.
///
/// It returns only when every child has ended, so tasks may borrow the caller's stack. A task that could not
/// start (no stack was left, or the caller was cancelled or past its deadline by its turn) has that error as
/// its result. If tasks throw, the others still run to their end, and the first one's exception is rethrown.
template <std::ranges::forward_range Range, std::invocable<std::ranges::range_reference_t<Range>> F>
auto exec_all_task(Range&& items, F&& task, const ExecOptions& options = {}) {
  using R = ResultOf<F&, std::ranges::range_reference_t<Range>>;
  const auto count = static_cast<std::size_t>(std::ranges::distance(items));
  std::vector<R> results;
  if constexpr (std::is_void_v<typename R::value_type>) {
    results.resize(count);
  } else {
    results.reserve(count);
    while (results.size() < count) results.emplace_back(Error(Errc::threw, "task"));
  }

  // Children start in order, so one cursor serves them all.
  constexpr bool is_indexed = std::ranges::random_access_range<Range>;
  auto cursor = std::ranges::begin(items);
  std::size_t position = 0;
  const auto run = [&](std::size_t index) {
    if constexpr (!is_indexed) {
      for (; position < index; ++position) ++cursor;
    }
    const auto mine = std::ranges::next(
        cursor, is_indexed ? static_cast<std::ranges::range_difference_t<Range>>(index) : 0);
    detail::run_into(results[index], task, *mine);
  };
  const auto skip = [&](std::size_t index, const Error& why) { detail::refill(results[index], why); };
  detail::fan_out(count, options.max_parallel, run, skip);
  return results;
}

/// The same for several callables. Returns a tuple of their Results.
template <std::invocable... F>
auto exec_all_task(const ExecOptions& options, F&&... tasks) {
  std::tuple<ResultOf<F&>...> results(detail::placeholder<ResultOf<F&>>()...);
  const auto visit = [&](std::size_t index, auto&& action) {
    std::apply(
        [&](auto&... slots) {
          std::size_t position = 0;
          ((position++ == index ? action(slots, tasks) : void()), ...);
        },
        results);
  };
  const auto run = [&](std::size_t index) {
    visit(index, [](auto& slot, auto& task) { detail::run_into(slot, task); });
  };
  const auto skip = [&](std::size_t index, const Error& why) {
    visit(index, [&](auto& slot, auto&) { detail::refill(slot, why); });
  };
  detail::fan_out(sizeof...(F), options.max_parallel, run, skip);
  return results;
}

template <std::invocable... F>
auto exec_all_task(F&&... tasks) {
  return exec_all_task(ExecOptions(), std::forward<F>(tasks)...);
}

}  // namespace mt
