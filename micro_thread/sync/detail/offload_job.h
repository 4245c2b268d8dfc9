#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/detail/list.h>
#include <micro_thread/base/result.h>
#include <micro_thread/sync/request_context.h>

#include <csignal>
#include <exception>
#include <memory>
#include <optional>

namespace mt::detail {

class OffloadPool;
class Waiter;

enum class OnInterrupt : bool { keep_waiting, abandon };

class OffloadJob : public Link<OffloadJob> {
 public:
  virtual ~OffloadJob() = default;
  virtual void run() noexcept = 0;

  /// Null once the caller has given up. The pool thread then owns the job. Guarded by the pool's lock.
  Waiter* waiter = nullptr;
  RequestContext context;
  /// The caller's, for the programs that the job may start. An idle pool thread blocks all signals.
  std::optional<sigset_t> signal_mask;
};

/// Runs `job` on the pool. If the caller abandons it, this fails and leaves `job` empty.
[[nodiscard]] Result<void> run_job(OffloadPool& pool, std::unique_ptr<OffloadJob>& job, Deadline deadline,
                                   OnInterrupt on_interrupt);

[[nodiscard]] OffloadPool& default_offload_pool();

template <class F>
class TypedJob final : public OffloadJob {
 public:
  template <class G>
  TypedJob(std::in_place_t, G&& work) : work_(std::forward<G>(work)) {}

  void run() noexcept override {
    try {
      result_.emplace(invoke_as_result(work_));
    } catch (...) {
      exception_ = std::current_exception();
    }
  }

  ResultOf<F&> take() {
    if (!result_) std::rethrow_exception(exception_);
    return std::move(*result_);
  }

 private:
  F work_;
  std::optional<ResultOf<F&>> result_;
  std::exception_ptr exception_;
};

/// `Stored` is how the job keeps `work`: by reference or by value.
template <class Stored, class F>
ResultOf<Stored&> run_on(OffloadPool& pool, F&& work, Deadline deadline, OnInterrupt on_interrupt) {
  std::unique_ptr<OffloadJob> job = std::make_unique<TypedJob<Stored>>(std::in_place, std::forward<F>(work));
  if (auto ran = run_job(pool, job, deadline, on_interrupt); !ran) return ran.error();
  return static_cast<TypedJob<Stored>&>(*job).take();
}

}  // namespace mt::detail
