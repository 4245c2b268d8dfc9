#pragma once

#include <micro_thread/base/detail/block_cache.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

namespace mt {

/// Whether joined children see a Local's value.
enum class Inherit : bool {
  no,   ///< They start with none.
  yes,  ///< They share their parent's.
};

namespace detail {

class LocalKey {
 public:
  constexpr explicit LocalKey(Inherit inherit) noexcept : inherit_(inherit) {}

  [[nodiscard]] void* get() const noexcept;
  /// Null removes the value.
  void set(std::shared_ptr<void> value) const;

 private:
  [[nodiscard]] std::uint64_t id() const noexcept;

  mutable std::atomic<std::uint64_t> id_{0};  // Not the address, which a later key may have too.
  Inherit inherit_;
};

}  // namespace detail

/// What `thread_local` is to threads: each micro-thread has its own value, or none. The value is destroyed
/// when its micro-thread ends. One Local, usually a global, serves every scheduler.
///
/// With `Inherit::yes`, a joined child starts out sharing the very object that its parent had at the spawn,
/// which then lives until the last of them lets go. `set` and `reset` only ever affect the caller.
template <class T>
class Local {
 public:
  constexpr explicit Local(Inherit inherit = Inherit::no) noexcept : key_(inherit) {}

  /// Null if the calling micro-thread has no value, or outside a scheduler.
  [[nodiscard]] T* get() const noexcept { return static_cast<T*>(key_.get()); }

  /// Gives the calling micro-thread a new value, made from `args`. Throws BadResult outside a scheduler.
  template <class... Args>
  T& set(Args&&... args) const {
    auto value =
        std::allocate_shared<T>(detail::BlockAllocator<std::remove_cv_t<T>>(), std::forward<Args>(args)...);
    T& made = *value;
    key_.set(std::move(value));
    return made;
  }

  /// Drops the calling micro-thread's value.
  void reset() const { key_.set(nullptr); }

 private:
  detail::LocalKey key_;
};

}  // namespace mt
