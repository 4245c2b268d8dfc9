#pragma once

#include <micro_thread/base/detail/list.h>
#include <micro_thread/base/result.h>
#include <micro_thread/sync/resource_pool_options.h>

#include <functional>
#include <memory>

namespace mt::detail {

class ResourcePoolCore;

/// The base of what holds one resource.
struct PooledResource : Link<PooledResource> {
  enum class Ending : std::uint8_t { release, discard, discard_if_interrupted };

  virtual ~PooledResource() = default;
  /// Ends its lease, which may destroy this object.
  void end_lease(Ending ending) noexcept;

  std::shared_ptr<ResourcePoolCore> pool;
  std::uint64_t generation = 0;
  TimePoint idle_since;
};

/// The part of ResourcePool that does not depend on the resource's type.
class ResourcePoolBase {
 public:
  using Make = std::function<Result<std::unique_ptr<PooledResource>>()>;
  using Check = std::function<bool(PooledResource&, Duration idle_for)>;

  ResourcePoolBase(const ResourcePoolBase&) = delete;
  ResourcePoolBase& operator=(const ResourcePoolBase&) = delete;

  /// Destroys the idle resources now, and those that are out or being made when they come in.
  void clear() noexcept;
  /// Takes effect at once. Resources past a lower `max_size` are destroyed as they come back.
  Result<void> configure(const ResourcePoolOptions& options);
  /// Changes only `max_size`.
  Result<void> resize(std::size_t max_size);
  [[nodiscard]] ResourcePoolStats stats() const noexcept;

 protected:
  ResourcePoolBase(Make make, const ResourcePoolOptions& options, Check check);
  ~ResourcePoolBase();

  [[nodiscard]] Result<PooledResource*> take(Deadline deadline);

 private:
  std::shared_ptr<ResourcePoolCore> core_;
};

}  // namespace mt::detail
