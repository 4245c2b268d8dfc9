#pragma once

#include <micro_thread/redis/internal/cluster/router.h>

namespace mt::detail::redis {

/// Sends each node its share of the commands, all at once, and then again those that must go elsewhere or
/// wait. A command that cannot be sent again without passing another on the same keys keeps its failure.
[[nodiscard]] Outcomes run_split_pipeline(Router& router, std::span<const Command> commands,
                                          Deadline deadline, const CallOptions& options);

}  // namespace mt::detail::redis
