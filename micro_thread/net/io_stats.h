#pragma once

#include <cstdint>

namespace mt {

/// How one scheduler's socket objects have reached the kernel.
struct IoStats {
  bool batching = false;            ///< Whether io_uring is in use.
  std::uint64_t batches = 0;        ///< System calls that each carried several sends and receives.
  std::uint64_t batched_calls = 0;  ///< The sends and receives that those carried.
  std::uint64_t plain_calls = 0;    ///< Sends, receives, accepts and connects made one by one.
};

/// The counters of the calling thread's scheduler; all zero if it has none.
[[nodiscard]] IoStats io_stats();

}  // namespace mt
