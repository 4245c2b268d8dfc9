#pragma once

#include <load/tally.h>

namespace load {

inline constexpr std::array reported_percentiles{50.0, 90.0, 99.0, 99.9};

/// Each ends with a line feed. The progress line's rate is that since `before`.
[[nodiscard]] std::string progress_line(const Tally& now, const Tally& before);
[[nodiscard]] std::string text_summary(const Tally& tally);
[[nodiscard]] std::string json_summary(const Tally& tally);

}  // namespace load
