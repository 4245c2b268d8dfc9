#pragma once

#include <micro_thread/base/detail/check.h>
#include <micro_thread/sched/task.h>
#include <micro_thread/sync/detail/fan_out.h>
#include <micro_thread/sync/detail/group_core.h>

#include <deque>

namespace mt {

/// Joined children that each give a `Result<T>`, numbered from 0 in the order of spawning. Every wait, and
/// the destructor, returns only when all have ended, so tasks may borrow whatever outlives the group. A wait
/// then rethrows the first exception of a task; that task's own outcome is `Errc::threw`.
/// A wait that meets a deadline or a cancel cancels the tasks, joins them, and fails with that cause.
///
/// Use a group on one scheduler. It keeps every outcome, so it suits one request, not a server's life.
template <class T = void>
class TaskGroup {
 public:
  /// Queues `task`, which returns `T` or `Result<T>`. A failure to start is also that task's outcome.
  /// A task may spawn more into its own group.
  template <class F>
  Result<void> spawn(F&& task, const SpawnOptions& options = {}) {
    const std::size_t index = outcomes_.size();
    auto body = [this, index, task = std::forward<F>(task)]() mutable {
      try {
        detail::refill(outcomes_[index], detail::invoke_as_result(task));
      } catch (...) {
        core_.record_exception();
      }
      record(index);
      detail::Scope::on_member_end();
    };
    core_.reserve(index + 1);
    outcomes_.emplace_back(Error(Errc::threw, "task"));
    Result<void> started = detail::start_owned(
        std::move(body), [&](const detail::Job& job) { return core_.scope().start_late(job, options); });
    if (!started) {
      detail::refill(outcomes_[index], started.error());
      record(index);
    }
    return started;
  }

  /// Succeeds if all tasks ended in time, whatever their outcomes.
  Result<void> wait_all(Deadline deadline = {}) { return core_.wait_all(deadline); }

  /// Waits for the first success, cancels the rest, and returns its number. If all fail, gives the first
  /// error.
  [[nodiscard]] Result<std::size_t> wait_first(Deadline deadline = {}) {
    return wait_any(1, deadline).map([](const std::vector<std::size_t>& winners) { return winners.front(); });
  }

  /// Waits for `count` successes, cancels the rest, and returns their numbers in the order of ending.
  /// As soon as that many cannot succeed any more, it gives the first error.
  [[nodiscard]] Result<std::vector<std::size_t>> wait_any(std::size_t count, Deadline deadline = {}) {
    return core_.wait_any(count, deadline);
  }

  /// Cancels the tasks that are still running, without waiting.
  void cancel() noexcept { core_.scope().cancel(); }

  /// The number of tasks that were spawned.
  [[nodiscard]] std::size_t size() const noexcept { return outcomes_.size(); }

  /// A task's outcome. Read it after a wait.
  [[nodiscard]] Result<T>& operator[](std::size_t index) noexcept {
    detail::check(index < size(), "a TaskGroup has no task of that number");
    return outcomes_[index];
  }

 private:
  void record(std::size_t index) noexcept {
    core_.record(index, outcomes_[index] ? nullptr : &outcomes_[index].error());
  }

  std::deque<Result<T>> outcomes_;
  detail::GroupCore core_;  // Last, so that it joins the tasks before their outcomes go.
};

}  // namespace mt
