#pragma once

#include <micro_thread/redis/internal/node.h>

namespace mt::detail::redis {

/// A Node's connections that each serve one caller at a time. The Node makes it, perhaps with no scheduler.
class DedicatedPool {
 public:
  explicit DedicatedPool(Node& /*node*/) noexcept {}

  /// The Node's options have changed.
  void on_reconfigured() noexcept {}
  /// The Node is shutting. `group.tasks` are cancelled after this.
  void close() noexcept {}
  /// Adds its own series to the Node's metrics.
  void add_counts(std::vector<ClientCount>& /*counts*/) const {}
};

}  // namespace mt::detail::redis
