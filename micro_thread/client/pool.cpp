#include <micro_thread/client/pool.h>

#include <micro_thread/client/internal/connection_pool.h>

namespace mt {

Result<void> configure_pool(const PoolOptions& options) {
  constexpr const char* step = "configure the pool";
  detail::Scheduler* scheduler = detail::Scheduler::current();
  if (scheduler == nullptr) return detail::no_scheduler(step);
  if (options.max_per_peer == 0) return Error::from_errno(EINVAL, step).with_reason("max_per_peer is zero");
  scheduler->attachment<detail::ConnectionPool>().configure(options);
  return {};
}

PoolStats pool_stats() {
  detail::Scheduler* scheduler = detail::Scheduler::current();
  return scheduler != nullptr ? scheduler->attachment<detail::ConnectionPool>().stats() : PoolStats();
}

}  // namespace mt
