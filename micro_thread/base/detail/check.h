#pragma once

#include <string_view>

namespace mt::detail {

/// Writes the message to standard error and aborts. For broken invariants, never for expected failures.
[[noreturn]] void die(std::string_view message) noexcept;

inline void check(bool holds, const char* message) noexcept {
  if (!holds) [[unlikely]] {
    die(message);
  }
}

}  // namespace mt::detail
