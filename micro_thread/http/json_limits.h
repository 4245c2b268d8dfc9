#pragma once

#include <cstddef>

namespace mt::http {

/// The bounds on JSON from a peer.
struct JsonLimits {
  /// How deep arrays and objects may nest. Copying or printing a value takes stack for each level.
  std::size_t depth = 32;
  /// The most values in the whole text. Once parsed, each takes 16 to about 100 bytes.
  std::size_t values = 1'000'000;
};

}  // namespace mt::http
