#pragma once

#include <optional>
#include <string>

namespace mt::detail::frame {

[[nodiscard]] bool equal_in_any_case(std::string_view left, std::string_view right) noexcept;

/// Whether it may be a method or a header's name.
[[nodiscard]] bool is_token(std::string_view text) noexcept;

/// Whether it may be a header's value: it has no control character but tabs.
[[nodiscard]] bool is_field_value(std::string_view value) noexcept;

/// Undoes `%XX`. None if a `%` is followed by anything else.
[[nodiscard]] std::optional<std::string> percent_decode(std::string_view text);

/// Removes and returns what comes before the first `separator`, which goes too.
std::string_view cut(std::string_view& text, char separator) noexcept;

}  // namespace mt::detail::frame
