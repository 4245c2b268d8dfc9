#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

/// The fuzzer's bytes, taken from the front. Past their end come zeros.
class Input {
 public:
  Input(const std::uint8_t* data, std::size_t size) : rest_(reinterpret_cast<const char*>(data), size) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  /// Up to `count` bytes.
  std::string_view bytes(std::size_t count = SIZE_MAX) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  /// From 0 to `bound - 1`, and at most 255.
  std::size_t below(std::size_t bound) {
    return empty() ? 0 : static_cast<unsigned char>(bytes(1)[0]) % bound;
  }

 private:
  std::string_view rest_;
};

inline void require(bool holds, const char* property) {
  if (holds) return;
  (void)std::fprintf(stderr, "It is not true that %s.\n", property);
  std::abort();
}
