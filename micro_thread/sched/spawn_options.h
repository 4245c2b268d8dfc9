#pragma once

#include <cstddef>
#include <string_view>

namespace mt {

/// The options of a new micro-thread.
struct SpawnOptions {
  /// Shown in reports about the micro-thread. The first 31 bytes are copied.
  std::string_view name{};
  /// Zero means the scheduler's `stack_size`.
  std::size_t stack_size = 0;
};

}  // namespace mt
