#pragma once

#include <micro_thread/sched/detail/task_state.h>

namespace mt {

/// Micro-threads that come and go for as long as their owner lives, such as one for each connection. Like
/// detached ones they inherit nothing, keep no outcome, and end the process if they throw. Destroying the set
/// cancels them and waits for them, so they may borrow whatever outlives it. Use it on one scheduler.
class TaskSet {
 public:
  TaskSet() noexcept = default;
  TaskSet(const TaskSet&) = delete;
  TaskSet& operator=(const TaskSet&) = delete;
  ~TaskSet() { scope_.close(); }

  /// Queues `body` as one more of its micro-threads.
  template <class F>
  [[nodiscard]] Result<void> spawn(F&& body, const SpawnOptions& options = {}) {
    return detail::start_owned(std::forward<F>(body),
                               [&](const detail::Job& job) { return scope_.start(job, options); });
  }

  /// Parks until none is left. If the caller's deadline or a cancel comes first, it fails and they run on.
  [[nodiscard]] Result<void> wait(Deadline deadline = {}) noexcept { return scope_.wait_alone(deadline); }

  /// Cancels them, and any that are spawned meanwhile, and waits until none is left. Others may be
  /// waiting too.
  void cancel_and_join() noexcept {
    scope_.cancel();
    scope_.join();
  }

  /// The number of micro-threads that have not ended.
  [[nodiscard]] std::size_t size() const noexcept { return scope_.size(); }

 private:
  detail::Scope scope_{detail::Scope::Kind::independent};
};

}  // namespace mt
