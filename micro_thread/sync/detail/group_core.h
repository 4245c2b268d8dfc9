#pragma once

#include <micro_thread/sched/detail/scope.h>

#include <exception>
#include <optional>
#include <vector>

namespace mt::detail {

/// The part of a TaskGroup that does not depend on the tasks' type.
class GroupCore {
 public:
  GroupCore() = default;
  GroupCore(const GroupCore&) = delete;
  GroupCore& operator=(const GroupCore&) = delete;
  /// Cancels and joins.
  ~GroupCore();

  [[nodiscard]] Scope& scope() noexcept { return scope_; }
  /// Makes sure that `record` cannot fail for the first `tasks` tasks.
  void reserve(std::size_t tasks);
  /// Notes how a task ended: `error` is null on success.
  void record(std::size_t index, const Error* error) noexcept;
  void record_exception() noexcept;

  Result<void> wait_all(Deadline deadline);
  [[nodiscard]] Result<std::vector<std::size_t>> wait_any(std::size_t count, Deadline deadline);

 private:
  void finish();

  Scope scope_;
  std::vector<std::size_t> successes_;
  std::optional<Error> first_error_;
  std::exception_ptr exception_;
};

}  // namespace mt::detail
