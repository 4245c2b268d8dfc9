#pragma once

#include <micro_thread/mailbox/mailbox.h>
#include <micro_thread/service/internal/remote_job.h>
#include <micro_thread/service/internal/scheduler_thread.h>

#include <list>

namespace mt::detail {

/// One of a SchedulerThreads: a thread that runs the jobs in its mailbox, each in a micro-thread.
class ThreadHost {
 public:
  [[nodiscard]] Result<void> start(std::size_t index, int cpu, const SchedulerOptions& options);
  [[nodiscard]] bool is_current() const noexcept;
  [[nodiscard]] Result<void> run(FunctionRef<void()> work, Deadline deadline);

  // The steps of a stop, in order.
  void refuse() noexcept { mailbox_.close(); }
  [[nodiscard]] Result<void> drain(Deadline deadline) noexcept {
    return drained_.wait(deadline, "drain a scheduler");
  }
  void cancel() noexcept { cancelled_.open(); }
  void join() noexcept;

 private:
  using JobPointer = std::shared_ptr<RemoteJob>;

  void serve();
  void take_jobs();

  Mailbox<JobPointer> mailbox_{{.name = "scheduler"}};
  Address<JobPointer> address_ = mailbox_.address();
  std::list<JobPointer> running_;  // The thread's own, until it has been joined.

  Latch drained_;
  Latch cancelled_;
  std::unique_ptr<SchedulerThread> thread_;
};

}  // namespace mt::detail
