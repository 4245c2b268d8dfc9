#pragma once

#include <micro_thread/base/deadline.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace mt {

/// The options of a ResourcePool.
struct ResourcePoolOptions {
  /// Shown in errors and in the live tree.
  std::string name = "pool";
  /// Resources that exist at once. Those being made or destroyed count too.
  std::size_t max_size = 16;
  /// Past this many idle resources, the one idle longest is destroyed.
  std::size_t max_idle = SIZE_MAX;
  /// A resource that is idle this long is destroyed.
  Duration idle_timeout = std::chrono::minutes(10);
  /// Callers that may wait for a resource to come back. Further ones fail at once with `Errc::full`.
  std::size_t max_waiters = 4096;
  /// The deadline for making one resource, and for one health check.
  Duration make_timeout = std::chrono::seconds(10);
};

/// The counters of a ResourcePool.
struct ResourcePoolStats {
  std::size_t in_use = 0;       ///< Resources that are leased now.
  std::size_t idle = 0;         ///< Resources that are idle now.
  std::size_t making = 0;       ///< Resources that are being made now.
  std::size_t waiting = 0;      ///< Callers that wait now.
  std::uint64_t made = 0;       ///< Resources made.
  std::uint64_t failed = 0;     ///< Tries to make one that failed.
  std::uint64_t reused = 0;     ///< Leases of a resource that the pool already had.
  std::uint64_t waits = 0;      ///< Callers that had to wait.
  std::uint64_t gave_up = 0;    ///< Waits that timed out or were cancelled.
  std::uint64_t refused = 0;    ///< Callers turned away by `max_waiters`.
  std::uint64_t discarded = 0;  ///< Resources destroyed by their lease, the health check or `clear`.
  std::uint64_t expired = 0;    ///< Resources destroyed by the idle timeout or a bound.
};

}  // namespace mt
