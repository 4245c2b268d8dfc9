#pragma once

#include <micro_thread/base/result.h>

#include <cstddef>
#include <vector>

namespace mt::detail {

/// The bytes under every stack that fault when touched. GCC's stack probes on aarch64 assume this much.
inline constexpr std::size_t stack_guard_size = std::size_t{64} * 1024;

struct Stack {
  char* bottom = nullptr;
  std::size_t size = 0;

  /// The stack that the calling thread started on; empty if the system will not say.
  static Stack of_this_thread() noexcept;

  [[nodiscard]] char* top() const noexcept { return bottom + size; }
  /// Whether a fault at `address` means that this stack overflowed.
  [[nodiscard]] bool guards(const void* address) const noexcept;
  /// How far down it has been touched since it last had no memory, in whole pages.
  [[nodiscard]] std::size_t high_water() const;
  /// Gives the memory back to the system. The stack and its guard stay usable.
  void release_pages() const noexcept;
};

/// Cuts guarded stacks of one size from large mappings, which last as long as it does.
class StackArena {
 public:
  explicit StackArena(std::size_t stack_size) noexcept;
  StackArena(const StackArena&) = delete;
  StackArena& operator=(const StackArena&) = delete;
  ~StackArena();

  /// Never gives a stack without its guard.
  [[nodiscard]] Result<Stack> allocate();

 private:
  struct Mapping {
    char* start;
    std::size_t size;
  };

  [[nodiscard]] std::size_t stride() const noexcept { return stack_guard_size + stack_size_; }
  Result<void> map_more();

  std::size_t stack_size_;
  std::size_t stacks_ = 0;
  char* next_ = nullptr;
  char* end_ = nullptr;
  std::vector<Mapping> mappings_;
  std::vector<unsigned> valgrind_ids_;
};

}  // namespace mt::detail
