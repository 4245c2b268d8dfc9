#pragma once

#include <micro_thread/redis/internal/cluster/slot_map.h>

namespace mt::detail::redis {

/// Keeps a SlotMap fresh, from one micro-thread: every `resolve_every`, and sooner when it is in doubt.
class MapRefresher {
 public:
  /// Both must outlive it.
  MapRefresher(SlotMap& map, Node& seeds) noexcept : map_(map), seeds_(seeds) {}

  /// Asks for a refresh, and does not wait. However often that happens, their rate is bounded.
  void request() noexcept;
  /// For a map that is not known: waits for the next refresh, and fails if that does.
  [[nodiscard]] Result<void> wait_for_map(Deadline deadline);
  /// The seeds have changed, so they may be another cluster's.
  void start_over() noexcept;

  /// Of the refreshes that found a map.
  std::uint64_t refreshes = 0;

 private:
  class Round;

  void keep_fresh();
  /// Gives whether the map has changed.
  bool refresh();

  SlotMap& map_;
  Node& seeds_;
  bool is_running_ = false;
  std::uint64_t version_ = 0;
  std::optional<Error> failure_;  // Of the last refresh.
  Event wanted_;
  Event ended_;
  TaskSet tasks_;
};

}  // namespace mt::detail::redis
