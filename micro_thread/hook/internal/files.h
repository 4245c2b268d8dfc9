#pragma once

// Tells files, whose calls go straight through, from descriptors that can block.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(hidden)

namespace mt::detail::hook {

/// Marks the numbers of files that a hooked call has met, until they are closed. Higher ones are looked at on
/// each call.
inline constinit std::array<std::atomic<bool>, 65536> known_files{};

[[nodiscard]] inline bool is_known_file(int fd) noexcept {
  const auto index = static_cast<std::size_t>(fd);
  return index < known_files.size() && known_files[index].load(std::memory_order_relaxed);
}

/// Tells whether a descriptor's number still means the same file, whichever thread may have closed it.
class OpenFile {
 public:
  explicit OpenFile(int fd) noexcept;
  [[nodiscard]] bool is_lost() const noexcept {
    return count_ != nullptr && std::atomic_ref(*count_) != seen_;
  }

 private:
  std::uint32_t* count_ = nullptr;
  std::uint32_t seen_ = 0;
};

/// Before the first OpenFile.
void prepare_open_files() noexcept;

enum class Kind {
  file,  ///< Or whatever else never blocks, such as /dev/null, or a number that is not open.
  socket,
  pipe,
  device,  ///< A terminal, an eventfd and so on.
};

[[nodiscard]] Kind kind_of(int fd) noexcept;

}  // namespace mt::detail::hook

#pragma GCC visibility pop
