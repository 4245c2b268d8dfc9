#pragma once

#include <micro_thread/base/detail/check.h>
#include <micro_thread/sched/detail/task_state.h>

#include <type_traits>

namespace mt {
namespace detail {
struct TaskStarter;
}

/// The handle of a joined child. Destroying it cancels the child and waits for it, so the child may borrow
/// whatever outlives the handle. While the child runs, use the handle on its scheduler only.
template <class T = void>
class [[nodiscard]] Task {
 public:
  /// A handle with no child.
  Task() noexcept = default;

  /// Parks until the child ends, then returns its value or rethrows its exception, and leaves the handle
  /// empty. It does not give up: the caller's cancellation reaches the child, which ends early instead.
  T join() {
    detail::check(state_ != nullptr, "join of an empty Task");
    detail::TaskValue<T>* task = state_.get();
    task->join();
    // Another micro-thread may have joined, destroyed or assigned this handle meanwhile. It frees the state.
    const State state = !task->is_released() && state_.get() == task ? std::move(state_) : State();
    if constexpr (!std::is_void_v<T>) {
      detail::check(task->value && task->claim_value(), "two micro-threads wait for one task's value");
      return std::move(*task->value);
    }
  }

  /// Parks until the child ends, or fails if the caller is interrupted first. The child is left alone.
  [[nodiscard]] Result<void> wait(Deadline deadline = {}) noexcept {
    return state_ != nullptr ? state_->scope().wait_alone(deadline) : Result<void>();
  }

  /// Makes the child's current and later waits, and its own children's, fail with `Errc::cancelled`.
  void cancel() noexcept {
    if (state_ != nullptr) state_->scope().cancel();
  }

  /// Whether the child has ended, or there is none.
  [[nodiscard]] bool done() const noexcept { return state_ == nullptr || state_->scope().size() == 0; }

 private:
  using State = std::unique_ptr<detail::TaskValue<T>, detail::TaskBase::Release>;

  friend struct detail::TaskStarter;
  explicit Task(State state) noexcept : state_(std::move(state)) {}

  State state_;
};

namespace detail {

template <class F>
using TaskOf = Task<std::remove_cvref_t<std::invoke_result_t<std::decay_t<F>&>>>;

struct TaskStarter {
  template <class F>
  static Result<TaskOf<F>> start(Scope::Kind kind, F&& body, const SpawnOptions& options) {
    using T = decltype(TaskOf<F>().join());
    typename Task<T>::State state(new TaskBody<T, std::decay_t<F>>(kind, std::forward<F>(body)));
    if (auto started = state->start(options); !started) return started.error();
    return Task<T>(std::move(state));
  }
};

}  // namespace detail

/// Queues `body` as a child that inherits the caller's deadline, cancellation and inheritable locals.
/// Children start in the order of their spawning, once the caller parks or yields.
template <class F>
[[nodiscard]] Result<detail::TaskOf<F>> spawn(F&& body, const SpawnOptions& options = {}) {
  return detail::TaskStarter::start(detail::Scope::Kind::joined, std::forward<F>(body), options);
}

/// Queues `body` as a micro-thread that inherits nothing and is cancelled when the scheduler stops.
/// An exception that leaves it ends the process, as with `std::thread`.
template <class F>
[[nodiscard]] Result<void> spawn_detached(F&& body, const SpawnOptions& options = {}) {
  return detail::start_owned(std::forward<F>(body),
                             [&](const detail::Job& job) { return detail::start_detached(job, options); });
}

}  // namespace mt
