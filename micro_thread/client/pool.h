#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

#include <cstddef>
#include <cstdint>

namespace mt {

/// The bounds of a scheduler's pool of sockets, which `tcp_sendrcv`, `tcp_send` and `udp_sendrcv` use.
struct PoolOptions {
  /// Sockets to one peer, for each kind of call. Further callers wait their turn, inside their deadlines.
  std::size_t max_per_peer = 512;
  /// Idle sockets to all peers together, and never more than half of `ulimit -n`. Past this, or when a call
  /// finds no descriptor, the one idle longest is closed.
  std::size_t max_idle = 4096;
  /// A socket that is idle this long is closed.
  Duration idle_timeout = std::chrono::minutes(10);
  /// A new TCP connection fails once its peer has acknowledged neither data nor keepalive probes for this
  /// long. A peer that only stops reading is not affected. `Duration::max()` leaves only keepalive.
  Duration user_timeout = std::chrono::seconds(20);
};

/// The counters of a scheduler's pool of sockets.
struct PoolStats {
  std::size_t in_use = 0;     ///< Sockets in use now, also those still connecting.
  std::size_t idle = 0;       ///< Idle sockets now.
  std::size_t waiting = 0;    ///< Callers that wait for a socket now.
  std::uint64_t opened = 0;   ///< Sockets opened.
  std::uint64_t reused = 0;   ///< Calls that got an open socket.
  std::uint64_t waits = 0;    ///< Calls that had to wait.
  std::uint64_t gave_up = 0;  ///< Waits that timed out or were cancelled.
  std::uint64_t discarded =
      0;  ///< Sockets closed after a failure, surplus bytes, the peer's close or a sibling's death.
  std::uint64_t expired = 0;  ///< Idle sockets closed by the timeout or a bound.
};

/// Sets the bounds of the calling scheduler's pool, with effect at once.
Result<void> configure_pool(const PoolOptions& options);

/// The counters of the calling scheduler's pool; all zero outside a scheduler.
[[nodiscard]] PoolStats pool_stats();

}  // namespace mt
