#pragma once

#include <micro_thread/redis/internal/cluster/map_refresher.h>
#include <micro_thread/redis/internal/setback.h>

namespace mt::detail::redis {

/// Where one command is to go, and what has become of it so far.
struct Route {
  std::optional<Slot> slot{};
  bool may_repeat = false;  ///< Even once it may have run.
  NodePointer importer{};   ///< After an ASK: it gets the next try, behind an ASKING.
  bool was_sent = false;    ///< An earlier try may have run.
  std::size_t repeats = 0;
};

/// Finds the node for each try, and learns from those that fail.
class Router {
 public:
  explicit Router(const ClientOptions& options) : seeds(new Node(options)), map(options) {}
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;
  ~Router();

  /// Fails, unsent, if the command is about all of one node's keys and `options` name no node.
  [[nodiscard]] static Result<Route> route_of(const Command& command, const CallOptions& options) noexcept;

  /// It parks only until there is a first map.
  [[nodiscard]] Result<NodePointer> node_for(const Route& route, Deadline deadline);
  /// Takes in a failed try. False if the command must have no other.
  [[nodiscard]] bool reroute(Route& route, const Error& error);
  /// Counts a call that has ended, under the client's own name.
  void count(bool succeeded, TimePoint began);

  /// It has the seeds, and the client's name, counters and retry budget. It gets no command.
  const NodePointer seeds;
  SlotMap map;
  std::optional<MapRefresher> refresher{std::in_place, map, *seeds};
};

/// ASKING, if the route needs it, as the start of a batch.
void add_asking(Batch& batch, const Route& route);

}  // namespace mt::detail::redis
