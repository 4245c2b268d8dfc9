#pragma once

#include <atomic>
#include <cstdint>

namespace mt::detail {

/// Odd while a trace is under way. Each start and each end adds one.
[[gnu::visibility("default")]] inline std::atomic<unsigned> trace_epoch{0};

[[nodiscard]] inline bool is_tracing() noexcept {
  return trace_epoch.load(std::memory_order_relaxed) % 2 != 0;
}

/// Notes that the caller puts in, or takes out, the message at `position` of `mailbox`.
[[gnu::cold]] void trace_message(const void* mailbox, std::uint64_t position, bool sends) noexcept;

}  // namespace mt::detail
