#pragma once

#include <micro_thread/base/detail/check.h>
#include <micro_thread/sync/detail/resource_pool_base.h>

#include <utility>

namespace mt {

/// A bounded pool of things that are dear to make, such as connections. Callers are served in order.
///
/// It may be made anywhere, and belongs to the scheduler of the first `acquire` until that one stops. On
/// another, `acquire` and `configure` fail with `Errc::wrong_scheduler`, and anything else aborts.
///
/// Destroying it fails its waiters with `Errc::closed`, and cancels and awaits whatever is being made. Leases
/// may outlive it.
template <class T>
class ResourcePool : private detail::ResourcePoolBase {
  struct Holder final : detail::PooledResource {
    explicit Holder(T&& made) : value(std::move(made)) {}
    T value;
  };

 public:
  /// The sole use of one resource. It may move to another micro-thread of the same scheduler.
  class [[nodiscard]] Lease {
   public:
    /// Holds nothing.
    Lease() noexcept = default;
    Lease(Lease&& other) noexcept : holder_(std::exchange(other.holder_, nullptr)) {}
    Lease& operator=(Lease other) noexcept {
      std::swap(holder_, other.holder_);
      return *this;
    }
    /// Returns the resource. But if an exception is unwinding the stack, or the micro-thread is cancelled or
    /// past its deadline, the resource may be half used, and is discarded.
    ~Lease() { end(Holder::Ending::discard_if_interrupted); }

    /// Returns the resource now, whatever has happened: the caller knows that it is fit for the next.
    void release() noexcept { end(Holder::Ending::release); }
    /// Destroys the resource now, which makes room for a new one.
    void discard() noexcept { end(Holder::Ending::discard); }

    explicit operator bool() const noexcept { return holder_ != nullptr; }
    T& operator*() const noexcept {
      detail::check(holder_ != nullptr, "use of an empty Lease");
      return holder_->value;
    }
    T* operator->() const noexcept { return std::addressof(**this); }

   private:
    friend class ResourcePool;
    explicit Lease(Holder* holder) noexcept : holder_(holder) {}

    void end(typename Holder::Ending ending) noexcept {
      if (holder_ != nullptr) std::exchange(holder_, nullptr)->end_lease(ending);
    }

    Holder* holder_ = nullptr;
  };

  /// `make` runs in a micro-thread of its own, which inherits nothing, so it goes on for the next caller if
  /// this one gives up.
  ///
  /// `is_healthy` runs in `acquire`, before a resource is used again, and may park. If it gives false, the
  /// resource is destroyed and the caller gets another.
  ///
  /// Throws BadResult unless `max_size` and both timeouts are positive.
  explicit ResourcePool(std::function<Result<T>()> make, const ResourcePoolOptions& options = {},
                        std::function<bool(T& resource, Duration idle_for)> is_healthy = {})
      : ResourcePoolBase(erase_make(std::move(make)), options, erase_check(std::move(is_healthy))) {}

  /// Takes the resource that was used last, or parks until one is made or comes back. If making one fails or
  /// throws, the first in line gets that error or exception, and the others get tries of their own.
  [[nodiscard]] Result<Lease> acquire(Deadline deadline = {}) {
    const Result<detail::PooledResource*> taken = take(deadline);
    if (!taken) return taken.error();
    return Lease(static_cast<Holder*>(*taken));
  }

  /// Destroys the idle resources now. Those that are in use or being made are destroyed when they come in.
  void clear() noexcept { ResourcePoolBase::clear(); }
  /// Applies new options at once. Resources past a lower `max_size` are destroyed as they come back.
  Result<void> configure(const ResourcePoolOptions& options) { return ResourcePoolBase::configure(options); }
  /// Like `configure`, but changes only `max_size`.
  Result<void> resize(std::size_t max_size) { return ResourcePoolBase::resize(max_size); }
  /// The pool's counters.
  [[nodiscard]] ResourcePoolStats stats() const noexcept { return ResourcePoolBase::stats(); }

 private:
  static Make erase_make(std::function<Result<T>()> make) {
    if (!make) return {};
    return [make = std::move(make)]() -> Result<std::unique_ptr<detail::PooledResource>> {
      Result<T> made = make();
      if (!made) return made.error();
      return std::unique_ptr<detail::PooledResource>(std::make_unique<Holder>(std::move(*made)));
    };
  }

  static Check erase_check(std::function<bool(T&, Duration)> is_healthy) {
    if (!is_healthy) return {};
    return [is_healthy = std::move(is_healthy)](detail::PooledResource& resource, Duration idle_for) {
      return is_healthy(static_cast<Holder&>(resource).value, idle_for);
    };
  }
};

}  // namespace mt
