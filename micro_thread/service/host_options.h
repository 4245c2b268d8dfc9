#pragma once

#include <micro_thread/sched/run.h>

#include <vector>

namespace mt {

/// The CPUs that the process may use, in order.
[[nodiscard]] std::vector<int> available_cpus();

/// How many schedulers to start, and where.
struct HostOptions {
  /// Zero means one for each of `cpus`. At most 4,096.
  std::size_t count = 0;
  /// Pins each to one of `cpus`, in order, going round if there are fewer.
  bool pin = false;
  /// Empty means all that the process may use. Naming any implies `pin`; naming another is an error.
  std::vector<int> cpus{};
  SchedulerOptions scheduler{};
};

}  // namespace mt
