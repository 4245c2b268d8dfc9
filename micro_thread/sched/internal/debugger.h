#pragma once

namespace mt::detail {

struct DebugEntry;

/// Fills in the symbol `mt_debug_layout`, from which gdb finds every micro-thread with no debug information.
void publish_debug_layout(DebugEntry* const& first) noexcept;

}  // namespace mt::detail
