#pragma once

#include <micro_thread/sched/internal/scheduler.h>
#include <micro_thread/sync/detail/resource_pool_base.h>

namespace mt::detail {

/// A pool's state, which its handle, its resources and its keeper share.
///
/// The keeper is a detached micro-thread that runs from the first `take` until the pool is closed or its
/// scheduler stops. It expires idle resources, is the pool's line in the tree, and outlives the makers.
/// A resource's destructor may park, so every count is right before one runs.
class ResourcePoolCore : public std::enable_shared_from_this<ResourcePoolCore> {
 public:
  ResourcePoolCore(ResourcePoolBase::Make make, ResourcePoolBase::Check check) noexcept
      : make_(std::move(make)), check_(std::move(check)) {}

  /// The caller must hold a reference, as the handle may go during the wait.
  Result<PooledResource*> take(Deadline deadline);
  void end_lease(PooledResource& resource, PooledResource::Ending ending) noexcept;
  void clear() noexcept;
  void close() noexcept;
  Result<void> configure(const ResourcePoolOptions& options);
  [[nodiscard]] const ResourcePoolOptions& options() const noexcept { return options_; }
  [[nodiscard]] const ResourcePoolStats& stats() const noexcept { return stats_; }

  [[nodiscard]] bool belongs_to_another() const noexcept;
  /// False if its scheduler was abandoned or is the parent process's. Aborts if that runs on another thread.
  [[nodiscard]] bool is_reachable() const noexcept;

 private:
  /// A resource that counts as in use, or why there is none.
  struct Outcome {
    PooledResource* resource = nullptr;
    bool is_new = false;
    std::optional<Error> error{};
    std::exception_ptr exception{};
  };
  struct Caller : Link<Caller> {
    MicroThread* thread = nullptr;
    std::uint64_t ticket = 0;
    Outcome outcome;
  };

  [[nodiscard]] Error failure(std::error_code code) const noexcept;
  [[nodiscard]] std::size_t size() const noexcept;
  Result<void> bind(Scheduler& scheduler);
  Result<void> wait(Caller& caller, Deadline deadline);
  void join_line(Caller& caller) noexcept;
  void answer(Caller& caller, Outcome outcome) noexcept;
  void fail_all(Errc code) noexcept;
  Result<PooledResource*> make_for_clean_up(Deadline deadline);
  bool passes_check(PooledResource& resource, Deadline deadline);

  void start_makers() noexcept;
  void make_one() noexcept;
  void offer(PooledResource& resource, bool is_new) noexcept;
  void destroy(PooledResource& resource) noexcept;
  void destroy_oldest_idle() noexcept;

  void keep() noexcept;
  void wake_keeper() noexcept;

  ResourcePoolBase::Make make_;
  ResourcePoolBase::Check check_;
  ResourcePoolOptions options_;
  ResourcePoolStats stats_;
  std::atomic<Scheduler*> scheduler_{nullptr};  // Set while there is a keeper.
  List<PooledResource, PooledResource> idle_;   // Oldest first. Empty while anyone waits.
  List<Caller, Caller> line_;
  Scope makers_{Scope::Kind::independent};
  MicroThread* parked_keeper_ = nullptr;
  std::size_t destroying_ = 0;
  std::uint64_t generation_ = 0;
  std::uint64_t tickets_ = 0;
  TimePoint last_return_;
  bool keeper_has_timer_ = false;
  bool closed_ = false;
};

}  // namespace mt::detail
