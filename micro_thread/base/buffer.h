#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <iosfwd>
#include <string_view>
#include <utility>

namespace mt {

/// Owned bytes. Like a `std::string` without the final NUL, but its memory is recycled by the scheduler's
/// thread. It may be moved to, and destroyed on, any thread.
class Buffer {
 public:
  Buffer() noexcept = default;
  explicit Buffer(std::string_view bytes);
  Buffer(const Buffer& other) : Buffer(other.view()) {}
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr) release();
  }

  /// The first byte. It is null until the buffer has memory.
  [[nodiscard]] char* data() noexcept { return data_; }
  [[nodiscard]] const char* data() const noexcept { return data_; }
  /// The number of bytes.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// The number of bytes that fit without allocating.
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  /// Whether it has no bytes.
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  /// An iterator to the first byte.
  [[nodiscard]] char* begin() noexcept { return data_; }
  /// An iterator past the last byte.
  [[nodiscard]] char* end() noexcept { return data_ + size_; }
  [[nodiscard]] const char* begin() const noexcept { return data_; }
  [[nodiscard]] const char* end() const noexcept { return data_ + size_; }
  /// The bytes. The view is valid until the buffer changes.
  [[nodiscard]] std::string_view view() const noexcept { return {data_, size_}; }
  operator std::string_view() const noexcept { return view(); }

  /// Adds `bytes` at the end. They may lie inside this buffer.
  void append(std::string_view bytes);
  /// Changes the size, and leaves any added bytes uninitialised.
  void resize(std::size_t size);
  /// Makes room for `capacity` bytes in all.
  void reserve(std::size_t capacity);
  /// Empties it, and keeps its memory.
  void clear() noexcept { size_ = 0; }

  friend bool operator==(const Buffer& left, const Buffer& right) noexcept {
    return left.view() == right.view();
  }
  friend bool operator==(const Buffer& left, std::string_view right) noexcept { return left.view() == right; }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }
  [[nodiscard]] Buffer copy_with_capacity(std::size_t capacity) const;
  void release() noexcept;

  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

std::ostream& operator<<(std::ostream& out, const Buffer& buffer);

}  // namespace mt

template <>
struct fmt::formatter<mt::Buffer> : fmt::formatter<std::string_view> {
  auto format(const mt::Buffer& buffer, fmt::format_context& context) const {
    return fmt::formatter<std::string_view>::format(buffer.view(), context);
  }
};
