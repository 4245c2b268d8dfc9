#pragma once

#include <micro_thread/base/error.h>

namespace mt::detail::http2 {

/// That of the codes in RST_STREAM and GOAWAY. A value is the code plus one, as NO_ERROR is zero.
[[nodiscard]] const std::error_category& error_category() noexcept;

[[nodiscard]] Error make_error(std::uint32_t code, const char* step) noexcept;

/// The code, if `error` is of that category.
[[nodiscard]] std::optional<std::uint32_t> code_in(const Error& error) noexcept;

}  // namespace mt::detail::http2
