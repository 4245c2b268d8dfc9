#pragma once

#include <micro_thread/client/backend.h>
#include <micro_thread/sched/internal/scheduler.h>
#include <micro_thread/sync/task_set.h>

#include <random>

namespace mt::detail {

/// What all parts of one Backend use. It outlives them.
struct BackendShared {
  [[nodiscard]] bool is_ordered() const noexcept { return !codec.read_id; }
  /// From 0 to `bound - 1`.
  [[nodiscard]] std::uint64_t random_below(std::uint64_t bound) noexcept { return random() % bound; }

  const Codec codec;
  BackendOptions options;
  BackendStats stats{};
  std::mt19937_64 random{};  // Seeded when it gets its scheduler
  Scheduler* scheduler = nullptr;
  bool closed = false;
  TaskSet tasks{};
};

}  // namespace mt::detail
