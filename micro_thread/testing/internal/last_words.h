#pragma once

#include <cstdint>

namespace mt::detail {

/// While it lives, a crash or a sanitizer's report also prints the seed that replays it.
class LastWords {
 public:
  /// Make it inside a scheduler, so that it comes before that one's handler for overflows.
  explicit LastWords(std::uint64_t seed);
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords();
};

}  // namespace mt::detail
