#pragma once

#include <micro_thread/base/function_ref.h>
#include <micro_thread/base/unique_fd.h>
#include <micro_thread/service/scheduler_processes.h>

#include <optional>

namespace mt::detail {

/// One forked process that hosts a scheduler, and the socket over which its parent tells it to stop.
class ChildProcess {
 public:
  /// `in_child` runs first in the child, to close what that must not hold.
  [[nodiscard]] Result<void> start(const SchedulerProcesses::Body& body, std::size_t index, int cpu,
                                   const SchedulerOptions& options, FunctionRef<void()> in_child);

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }
  [[nodiscard]] Result<ProcessEnd> wait(Deadline deadline);

  // The steps of a stop. Each is harmless once it has ended.
  void ask_to_stop() const noexcept;
  void cancel() const noexcept;
  void kill() const noexcept;

  /// In a sibling, whose copy of the socket would hide the parent's death from this child.
  void disown() noexcept {
    control_.reset();
    process_.reset();
  }

 private:
  pid_t pid_ = 0;
  UniqueFd process_;
  UniqueFd control_;
  std::optional<ProcessEnd> end_ = ProcessEnd();
};

}  // namespace mt::detail
