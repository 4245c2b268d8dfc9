#pragma once

#include <micro_thread/sched/run.h>

#include <vector>

namespace mt {

/// The CPUs that the process may use, in order.
[[nodiscard]] std::vector<int> available_cpus();

/// How many of those it can keep busy: no more than its cgroup's CPU quota, rounded up.
[[nodiscard]] std::size_t usable_cpu_count();

/// How many schedulers to start, and where.
struct HostOptions {
  /// Zero means one for each of `cpus`, or with none named, `usable_cpu_count`. At most 4,096.
  std::size_t count = 0;
  /// Pins each to one of `cpus`, in order, going round if there are fewer.
  bool pin = false;
  /// Empty means all that the process may use. Naming any implies `pin`; naming another is an error.
  std::vector<int> cpus{};
  /// The options of each scheduler.
  SchedulerOptions scheduler{};
};

}  // namespace mt
