#pragma once

// Hash slots, and what a cluster's nodes say about them. Nothing here does I/O.

#include <micro_thread/redis/internal/command_table.h>
#include <micro_thread/redis/reply.h>

#include <string>
#include <vector>

namespace mt::detail::redis {

using Slot = std::uint16_t;
inline constexpr std::size_t slot_count = 16384;
/// A client uses no more nodes than this. Redis itself is meant for up to 1000.
inline constexpr std::size_t most_cluster_nodes = 4096;

/// If the key has a hash tag, as in `{user7}.name`, only that counts.
[[nodiscard]] Slot slot_of(std::string_view key) noexcept;
[[nodiscard]] std::optional<Slot> slot_of_first_key(const Command& command) noexcept;
/// The key that routes commands which must all run on one node: none if they have none, or
/// `Code::cross_slot`.
[[nodiscard]] Result<std::optional<std::string_view>> common_key(
    std::span<const Command> commands, std::optional<std::string_view> so_far = {}) noexcept;

struct Redirection {
  Slot slot;
  std::string address;
};

/// Reads a MOVED or an ASK. None if it is malformed, or does not say where the node is.
[[nodiscard]] std::optional<Redirection> redirection_of(const Error& error);

struct SlotRange {
  Slot first;
  Slot last;
  std::string master;
};

struct Layout {
  std::vector<SlotRange> ranges;      ///< In order, and never empty.
  std::vector<std::string> replicas;  ///< Each once.
};

/// Reads the reply to CLUSTER SLOTS. A node that gives no host has that of `sender`, an address.
[[nodiscard]] Result<Layout> layout_of(const mt::redis::Reply& reply, std::string_view sender);

}  // namespace mt::detail::redis
