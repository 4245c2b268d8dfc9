#pragma once

#include <micro_thread/base/function_ref.h>
#include <micro_thread/service/host_options.h>

#include <memory>
#include <optional>

namespace mt {
namespace detail {
class ThreadHosts;
}

/// Threads that each host a scheduler. Any micro-thread or plain thread may use it.
class SchedulerThreads {
 public:
  /// Starts the threads.
  [[nodiscard]] static Result<SchedulerThreads> start(const HostOptions& options = {});

  SchedulerThreads(SchedulerThreads&& other) noexcept;
  SchedulerThreads& operator=(SchedulerThreads&& other) noexcept;
  /// Stops them with no time to drain.
  ~SchedulerThreads();

  /// The number of threads.
  [[nodiscard]] std::size_t size() const noexcept;
  /// Which of them the caller runs on, if any.
  [[nodiscard]] std::optional<std::size_t> current_index() const noexcept;

  /// Calls `work` in a micro-thread of scheduler `index`, and returns its value or rethrows its exception.
  /// It runs in the caller's RequestContext, and the caller's deadline and cancellation bind it there. Work
  /// that has not started by then is withdrawn; work that has is awaited, so it may borrow the caller's
  /// stack. On that scheduler, it is a plain call.
  template <class F>
  [[nodiscard]] ResultOf<F&> run_on(std::size_t index, F&& work, Deadline deadline = {}) const {
    std::optional<ResultOf<F&>> result;
    const auto ran = run_erased(index, [&] { result.emplace(detail::invoke_as_result(work)); }, deadline);
    if (!ran) return ran.error();
    return std::move(*result);
  }

  /// Refuses new work with `Errc::closed`, and gives accepted work until `drain_deadline`. Then it cancels
  /// all micro-threads there, detached ones too, and joins the threads. Fails if any work had to be cut
  /// short. Call it from outside these threads.
  Result<void> stop(Deadline drain_deadline);

 private:
  template <class>
  friend class Sharded;

  /// Waits for a stop that has begun. False if none has, or the caller is on one of the threads.
  [[nodiscard]] bool wait_until_stopped() const noexcept;

  explicit SchedulerThreads(std::unique_ptr<detail::ThreadHosts> hosts) noexcept;
  [[nodiscard]] Result<void> run_erased(std::size_t index, FunctionRef<void()> work, Deadline deadline) const;

  std::unique_ptr<detail::ThreadHosts> hosts_;
};

}  // namespace mt
