#include <micro_thread/sync/detail/group_core.h>

#include <micro_thread/base/internal/report.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail {

GroupCore::~GroupCore() {
  scope_.cancel();
  scope_.join();
  if (exception_) warn("a task of a group that was never awaited threw: " + describe(exception_));
}

void GroupCore::reserve(std::size_t tasks) {
  if (tasks > successes_.capacity()) successes_.reserve(2 * tasks);
}

void GroupCore::record(std::size_t index, const Error* error) noexcept {
  if (error == nullptr) {
    successes_.push_back(index);
  } else if (!first_error_) {
    first_error_ = *error;
  }
}

void GroupCore::record_exception() noexcept {
  if (!exception_) exception_ = std::current_exception();
}

void GroupCore::wait_all() {
  if (!scope_.join()) throw BadResult(no_scheduler("join"));
  if (exception_) std::rethrow_exception(std::exchange(exception_, nullptr));
}

Result<std::vector<std::size_t>> GroupCore::wait_any(std::size_t count) {
  const auto undecided = [&] {
    return successes_.size() < count && successes_.size() + scope_.size() >= count;
  };
  while (undecided() && scope_.join(scope_.size() - 1)) {
  }
  const std::optional<Error> cause = first_error_;  // Read before the cancel adds errors of its own.
  scope_.cancel();
  wait_all();
  if (successes_.size() >= count) {
    return std::vector(successes_.begin(), successes_.begin() + static_cast<std::ptrdiff_t>(count));
  }
  if (cause) return *cause;
  return Error::from_errno(EINVAL, "wait for tasks").with_reason("the group has too few");
}

}  // namespace mt::detail
