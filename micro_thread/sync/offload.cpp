#include <micro_thread/sync/offload.h>

#include <micro_thread/sync/internal/offload_pool.h>

namespace mt {

detail::OffloadPool& detail::default_offload_pool() {
  static OffloadPool& pool = OffloadPool::create({});
  return pool;
}

Result<void> detail::run_job(OffloadPool& pool, std::unique_ptr<OffloadJob>& job, Deadline deadline,
                             OnInterrupt on_interrupt) {
  return pool.run(job, deadline, on_interrupt);
}

Result<void> configure_offload(const OffloadOptions& options) {
  return detail::default_offload_pool().configure(options);
}

}  // namespace mt
