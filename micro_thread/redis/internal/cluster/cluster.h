#pragma once

#include <micro_thread/redis/internal/topology.h>

namespace mt::detail::redis {

/// A Redis Cluster, found through the addresses in `options.backend`. It connects to nothing yet. Throws
/// BadResult.
[[nodiscard]] TopologyPointer make_cluster(const ClientOptions& options);

}  // namespace mt::detail::redis
