#pragma once

#include <micro_thread/diag/internal/symbols.h>
#include <micro_thread/sched/internal/listing.h>

#include <optional>

namespace mt::detail {

/// What keeps a scheduler from switching.
struct Hold {
  std::string holder;  ///< Such as `micro-thread 7 "parser", which is blocked in read on fd 5 (pipe:[81])`.
  std::vector<std::string> backtrace;
};

/// Its pulse, or else an odd number, as for a sleep, once it has ended.
[[nodiscard]] std::uint64_t pulse_of(const Listing& scheduler);

/// Looks from another thread. Nothing if the pulse is no longer `pulse` when it has.
[[nodiscard]] std::optional<Hold> examine_hold(const Listing& scheduler, std::uint64_t pulse,
                                               Symbols& symbols);

}  // namespace mt::detail
