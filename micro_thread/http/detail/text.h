#pragma once

// The pieces of HTTP's syntax that both sides use.

#include <micro_thread/http/fields.h>

#include <algorithm>
#include <optional>
#include <string_view>

namespace mt::detail::http {

[[nodiscard]] constexpr char to_lower(char letter) noexcept {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

[[nodiscard]] constexpr bool equal_in_any_case(std::string_view left, std::string_view right) noexcept {
  // The sizes first, as that part is inlined.
  return left.size() == right.size() && std::ranges::equal(left, right, {}, to_lower, to_lower);
}

/// Whether it may be a method or a header's name.
[[nodiscard]] bool is_token(std::string_view text) noexcept;

/// Whether it may be a header's value: it has no control character but tabs.
[[nodiscard]] bool is_field_value(std::string_view value) noexcept;

/// The value of the first field of that name, in any case.
[[nodiscard]] std::optional<std::string_view> find_field(const HttpFields& fields,
                                                         std::string_view name) noexcept;

/// Removes all of that name, in any case.
void remove_field(HttpFields& fields, std::string_view name);

/// Whether it has only what a host and a port may have.
[[nodiscard]] bool is_authority(std::string_view text) noexcept;

/// Undoes `%XX`. None if a `%` is followed by anything else.
[[nodiscard]] std::optional<std::string> percent_decode(std::string_view text);

/// Removes and returns what comes before the first `separator`, which goes too.
std::string_view cut(std::string_view& text, char separator) noexcept;

/// Without the spaces and tabs around it.
[[nodiscard]] std::string_view trim(std::string_view text) noexcept;

/// A Content-Type without its parameters.
[[nodiscard]] inline std::string_view media_type(std::string_view content_type) noexcept {
  return trim(cut(content_type, ';'));
}

}  // namespace mt::detail::http
