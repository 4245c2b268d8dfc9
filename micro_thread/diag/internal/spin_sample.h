#pragma once

#include <micro_thread/sched/internal/listing.h>

namespace mt::detail {

/// The backtrace of a scheduler's thread while it computes. Empty if it uses no CPU in the next 500 ms.
[[nodiscard]] std::vector<std::uintptr_t> sample_spin(const Listing& scheduler);

}  // namespace mt::detail
