#pragma once

#include <string>
#include <string_view>

namespace mt::detail {

/// In quotes. In both, bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string json_string(std::string_view text);
[[nodiscard]] std::string valid_utf8(std::string_view text);

}  // namespace mt::detail
