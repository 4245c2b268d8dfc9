#pragma once

#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/service/internal/scheduler_thread.h>
#include <micro_thread/service/internal/service_names.h>

#include <deque>

namespace mt::detail {

/// Schedulers that run the turns of some services. The shared pool has several threads, a dedicated service
/// has a pool of one, and the main pool borrows the scheduler that made it.
class WorkerPool : public std::enable_shared_from_this<WorkerPool> {
 public:
  WorkerPool(Placement placement, std::size_t workers, const ServicesOptions& options,
             std::shared_ptr<ServiceNames> names);

  [[nodiscard]] Result<void> start_threads(std::string_view name, const std::vector<int>& cpus);
  [[nodiscard]] Result<void> start_here();

  /// Fails with `Errc::closed` once it is stopping.
  [[nodiscard]] Result<void> add(const std::shared_ptr<ServiceCore>& service);
  [[nodiscard]] std::vector<std::shared_ptr<ServiceCore>> services();
  /// Whether its threads have ended, as a dedicated service's does with it.
  [[nodiscard]] bool has_ended() const noexcept;

  // The steps of a stop, in order.
  void refuse();
  [[nodiscard]] Result<void> drain(Deadline deadline) noexcept {
    return drained_.wait(deadline, "drain services");
  }
  void cancel();
  void join();

 private:
  void serve(std::size_t worker);
  Result<void> start_claimer(std::size_t worker);
  void claim_and_run(std::size_t worker) noexcept;
  void remove(ServiceCore& service) noexcept;

  Placement placement_;
  ServicesOptions options_;
  std::shared_ptr<ServiceNames> names_;
  ReadyQueue queue_;
  std::deque<Scope> turns_;  // Each worker's micro-threads.

  ThreadMutex mutex_;
  List<ServiceCore, WorkerPool> services_;
  bool refusing_ = false;

  Latch drained_;
  Latch cancelled_;
  Latch left_main_;
  std::vector<std::unique_ptr<SchedulerThread>> threads_;
  std::thread timekeeper_;
};

}  // namespace mt::detail
