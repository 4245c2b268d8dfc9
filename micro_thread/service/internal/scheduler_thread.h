#pragma once

#include <micro_thread/base/internal/own_thread.h>
#include <micro_thread/service/host_options.h>
#include <micro_thread/sync/internal/latch.h>

namespace mt::detail {

/// The CPU of each scheduler that `options` asks for, or `any_cpu`.
[[nodiscard]] Result<std::vector<int>> plan_cpus(const HostOptions& options);

/// A thread that hosts a scheduler.
class SchedulerThread {
 public:
  /// Returns once the scheduler runs, with `body` as its first micro-thread.
  static Result<std::unique_ptr<SchedulerThread>> start(std::string name, int cpu,
                                                        const SchedulerOptions& options,
                                                        std::function<void()> body);

  SchedulerThread() = default;
  SchedulerThread(const SchedulerThread&) = delete;
  SchedulerThread& operator=(const SchedulerThread&) = delete;
  /// Waits for the thread's end, parking only the caller. It warns if that outlasts the stop timeout.
  ~SchedulerThread();

  [[nodiscard]] bool has_ended() const noexcept { return ended_.is_open(); }
  [[nodiscard]] bool is_current() const noexcept { return thread_.get_id() == std::this_thread::get_id(); }

 private:
  std::string name_;
  Duration stop_timeout_{};
  Latch ended_;
  std::thread thread_;
};

}  // namespace mt::detail
