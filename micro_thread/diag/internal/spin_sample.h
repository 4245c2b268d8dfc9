#pragma once

#include <micro_thread/base/function_ref.h>
#include <micro_thread/sched/internal/listing.h>

namespace mt::detail {

/// The backtrace of a scheduler's thread while it computes. Empty if it uses no CPU for 500 ms, does not take
/// the signal, or `is_held` turns false. A thread that gets little CPU is awaited for up to 2 s.
[[nodiscard]] std::vector<std::uintptr_t> sample_spin(const Listing& scheduler, FunctionRef<bool()> is_held);

}  // namespace mt::detail
