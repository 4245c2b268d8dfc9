#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace mt::detail::http {

/// A set of bytes that is quick to test text against.
class ByteSet {
 public:
  [[nodiscard]] static consteval ByteSet alphanumerics_and(std::string_view others) {
    ByteSet set = ByteSet().with('a', 'z').with('A', 'Z').with('0', '9');
    for (const char letter : others) set.members_[static_cast<unsigned char>(letter)] = 1;
    return set;
  }
  [[nodiscard]] consteval ByteSet with(unsigned first, unsigned last) const {
    ByteSet set = *this;
    for (unsigned byte = first; byte <= last; ++byte) set.members_[byte] = 1;
    return set;
  }

  [[nodiscard]] bool has(char letter) const noexcept { return at(letter) != 0; }
  /// How many bytes at the front of `text` are in it.
  [[nodiscard]] std::size_t span(std::string_view text) const noexcept {
    const char* next = text.begin();
    while (text.end() - next >= 4 && (at(next[0]) & at(next[1]) & at(next[2]) & at(next[3])) != 0) next += 4;
    while (next != text.end() && has(*next)) ++next;
    return static_cast<std::size_t>(next - text.begin());
  }

 private:
  [[nodiscard]] std::uint8_t at(char letter) const noexcept {
    return members_[static_cast<unsigned char>(letter)];
  }

  std::array<std::uint8_t, 256> members_{};
};

}  // namespace mt::detail::http
