#include <micro_thread/base/detail/block_cache.h>

#include <micro_thread/base/internal/thread_local.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace mt::detail {
namespace {

constexpr std::size_t smallest = 64;
constexpr std::size_t largest = std::size_t{64} * 1024;

constexpr std::size_t class_of(std::size_t rounded) noexcept {
  return static_cast<std::size_t>(std::countr_zero(rounded / smallest));
}

struct FreeBlock {
  FreeBlock* next;
};

struct Cache {
  std::array<FreeBlock*, class_of(largest) + 1> free{};
  std::size_t room = 0;
};
MT_THREAD_LOCAL Cache cache;

}  // namespace

std::size_t block_size(std::size_t size) noexcept {
  return size > largest ? size : std::bit_ceil(std::max(size, smallest));
}

void* allocate_block(std::size_t size) {
  size = block_size(size);
  if (size <= largest) {
    if (FreeBlock*& head = cache.free[class_of(size)]; head != nullptr) {
      cache.room += size;
      __builtin_prefetch(head->next);
      return std::exchange(head, head->next);
    }
  }
  return ::operator new(size);
}

void free_block(void* block, std::size_t size) noexcept {
  size = block_size(size);
  if (size > largest || size > cache.room) {
    ::operator delete(block);
    return;
  }
  FreeBlock*& head = cache.free[class_of(size)];
  head = new (block) FreeBlock{head};
  cache.room -= size;
}

void reset_block_cache(std::size_t max_bytes) noexcept {
  for (FreeBlock*& head : cache.free) {
    while (head != nullptr) ::operator delete(std::exchange(head, head->next));
  }
  cache.room = max_bytes;
}

}  // namespace mt::detail
