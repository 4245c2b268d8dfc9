#pragma once

#include <micro_thread/redis/internal/topology.h>

namespace mt::detail::redis {

/// Runs a command or a pipeline in which something may block, in order on one connection of its own. A WAIT
/// comes only in a pipeline, after the writes that it is about. The commands have passed `check_command`, and
/// `deadline` is the caller's, with no default timeout in it.
[[nodiscard]] Outcomes run_blocking(Topology& topology, std::span<const Command> commands, Deadline deadline,
                                    const CallOptions& options);

}  // namespace mt::detail::redis
