#pragma once

// Finds the right server for what needs a connection of its own.

#include <micro_thread/base/function_ref.h>
#include <micro_thread/redis/internal/dedicated/dedicated_pool.h>
#include <micro_thread/redis/internal/topology.h>

namespace mt::detail::redis {

/// Borrows a connection to the server of `key`, and runs `attempt` on it. If that fails unsent, for a
/// redirection or a passing refusal, it does so again on the right server.
[[nodiscard]] Result<Borrowed> place(Topology& topology, std::optional<std::string_view> key,
                                     Deadline deadline, const CallOptions& options,
                                     FunctionRef<Result<void>(Borrowed&)> attempt,
                                     Purpose purpose = Purpose::commands);

/// Runs a command or a pipeline in which something may block, in order on one connection of its own. A WAIT
/// comes only in a pipeline, after the writes that it is about. The commands have passed `check_command`, and
/// `deadline` is the caller's, with no default timeout in it.
[[nodiscard]] Outcomes run_blocking(Topology& topology, std::span<const Command> commands, Deadline deadline,
                                    const CallOptions& options);

}  // namespace mt::detail::redis
