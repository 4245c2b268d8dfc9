#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace mt::detail {

/// Memory from a cache that a scheduler's thread keeps, so that a warm call allocates nothing. A block may
/// be freed on any thread, with any size that `block_size` rounds alike.
[[nodiscard]] void* allocate_block(std::size_t size);
void free_block(void* block, std::size_t size) noexcept;

/// The bytes that `allocate_block(size)` really gives.
[[nodiscard]] std::size_t block_size(std::size_t size) noexcept;

/// Empties this thread's cache and sets how much it may hold. A thread starts at zero.
void reset_block_cache(std::size_t max_bytes) noexcept;

/// A base that puts heap objects into cached blocks.
struct BlockAllocated {
  // NOLINTBEGIN(misc-new-delete-overloads): the sized forms are the matching ones
  static void* operator new(std::size_t size) { return allocate_block(size); }
  static void operator delete(void* block, std::size_t size) noexcept { free_block(block, size); }
  static void* operator new(std::size_t size, std::align_val_t align) { return ::operator new(size, align); }
  static void operator delete(void* block, std::align_val_t align) noexcept {
    ::operator delete(block, align);
  }
  // NOLINTEND(misc-new-delete-overloads)
};

/// The same, for `std::allocate_shared`.
template <class T>
struct BlockAllocator {
  using value_type = T;

  BlockAllocator() noexcept = default;
  template <class Other>
  explicit BlockAllocator(const BlockAllocator<Other>& /*other*/) noexcept {}

  [[nodiscard]] T* allocate(std::size_t count) {
    return is_plain ? static_cast<T*>(allocate_block(count * sizeof(T)))
                    : std::allocator<T>().allocate(count);
  }
  void deallocate(T* block, std::size_t count) noexcept {
    is_plain ? free_block(block, count * sizeof(T)) : std::allocator<T>().deallocate(block, count);
  }
  bool operator==(const BlockAllocator&) const = default;

 private:
  static constexpr bool is_plain = alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__;
};

}  // namespace mt::detail
