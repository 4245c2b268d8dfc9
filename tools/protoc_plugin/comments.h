#pragma once

#include <string>
#include <string_view>

namespace mt::protoc {

/// Any text as `///` lines, each after `indent`. Nothing in it can become code, or swallow the next line.
[[nodiscard]] std::string to_comment(std::string_view text, std::string_view indent);

}  // namespace mt::protoc
