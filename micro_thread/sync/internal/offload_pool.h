#pragma once

#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/sync/internal/waiter.h>
#include <micro_thread/sync/offload.h>

#include <condition_variable>

namespace mt::detail {

/// Threads for work that would block a scheduler. Thread-safe.
class OffloadPool {
 public:
  /// A pool is never destroyed: its threads may be stuck in users' work when the process ends.
  static OffloadPool& create(const OffloadOptions& options);

  Result<void> configure(const OffloadOptions& options);
  [[nodiscard]] Result<void> run(std::unique_ptr<OffloadJob>& job, Deadline deadline,
                                 OnInterrupt on_interrupt);

  /// Queues a job that nobody waits for. Unless this fails, the pool destroys the job once it has run.
  [[nodiscard]] Result<void> submit(std::unique_ptr<OffloadJob> job);
  /// Takes back a submitted job, which must not have ended. Null if it has started.
  [[nodiscard]] std::unique_ptr<OffloadJob> withdraw(OffloadJob& job) noexcept;

 private:
  /// What a forked child starts afresh, as it has none of the threads.
  struct State {
    ThreadMutex mutex;
    std::condition_variable work_arrived;
    List<OffloadJob, OffloadJob> queue;
    std::size_t queued = 0;
    std::size_t threads = 0;
    std::size_t busy = 0;
  };

  explicit OffloadPool(const OffloadOptions& options) : options_(options) {}
  static void on_fork_in_child() noexcept;
  Result<void> start_thread();
  /// Hold the lock.
  Result<void> enqueue(OffloadJob& job);
  void serve() noexcept;

  OffloadOptions options_;
  State state_;
  OffloadPool* older_ = nullptr;
};

}  // namespace mt::detail
