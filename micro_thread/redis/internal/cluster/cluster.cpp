#include <micro_thread/redis/internal/cluster/cluster.h>

namespace mt::detail::redis {

TopologyPointer make_cluster(const ClientOptions& /*options*/) {
  throw BadResult(Error(std::errc::not_supported, "configure a Redis cluster"));
}

}  // namespace mt::detail::redis
