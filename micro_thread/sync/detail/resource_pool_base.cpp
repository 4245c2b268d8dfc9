#include <micro_thread/sync/detail/resource_pool_base.h>

#include <micro_thread/sync/internal/resource_pool_core.h>
#include <micro_thread/sync/internal/waiter.h>

namespace mt::detail {

void PooledResource::end_lease(Ending ending) noexcept { pool->end_lease(*this, ending); }

ResourcePoolBase::ResourcePoolBase(Make make, const ResourcePoolOptions& options, Check check)
    : core_(std::make_shared<ResourcePoolCore>(std::move(make), std::move(check))) {
  core_->configure(options).value();
}

ResourcePoolBase::~ResourcePoolBase() {
  if (core_->belongs_to_another() && dies_at_exit(this)) return;
  if (core_->is_reachable()) core_->close();
}

// These copy the pointer, as another micro-thread may destroy the handle while they are parked.

Result<PooledResource*> ResourcePoolBase::take(Deadline deadline) {
  return std::shared_ptr(core_)->take(deadline);
}

void ResourcePoolBase::clear() noexcept {
  if (core_->is_reachable()) std::shared_ptr(core_)->clear();
}

Result<void> ResourcePoolBase::configure(const ResourcePoolOptions& options) {
  if (core_->belongs_to_another()) return Error(Errc::wrong_scheduler, "configure the pool", options.name);
  return std::shared_ptr(core_)->configure(options);
}

Result<void> ResourcePoolBase::resize(std::size_t max_size) {
  if (core_->belongs_to_another()) return Error(Errc::wrong_scheduler, "resize a pool");
  ResourcePoolOptions options = core_->options();
  options.max_size = max_size;
  return configure(options);
}

ResourcePoolStats ResourcePoolBase::stats() const noexcept {
  return core_->is_reachable() ? core_->stats() : ResourcePoolStats();
}

}  // namespace mt::detail
