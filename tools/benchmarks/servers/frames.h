#pragma once

#include <common/check.h>
#include <netinet/in.h>

#include <array>
#include <cstring>
#include <span>

namespace bench {

/// A connection's input, parsed as echo_server's frames: four big-endian bytes that count the body after
/// them. Whole frames are sent back from here, with no copy.
class FrameSpace {
 public:
  [[nodiscard]] std::span<char> room() noexcept { return std::span(bytes_).subspan(size_); }

  /// Takes `count` bytes that were read into `room`, and returns the whole frames at the front.
  [[nodiscard]] std::span<char> commit(std::size_t count) {
    size_ += count;
    std::size_t whole = 0;
    for (std::uint32_t field = 0; size_ - whole >= sizeof field;) {
      std::memcpy(&field, &bytes_[whole], sizeof field);
      const std::size_t length = sizeof field + ntohl(field);
      require(length < bytes_.size(), "a frame is too long");
      if (length > size_ - whole) break;
      whole += length;
    }
    return std::span(bytes_).first(whole);
  }

  void consume(std::size_t count) noexcept {
    size_ -= count;
    std::memmove(bytes_.data(), bytes_.data() + count, size_);
  }

 private:
  std::array<char, 1024> bytes_{};
  std::size_t size_ = 0;
};

}  // namespace bench
