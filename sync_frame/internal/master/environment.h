#pragma once

#include <micro_thread/base/unique_fd.h>

#include <string_view>

namespace mt::detail::frame {

/// Empty if it is not set.
[[nodiscard]] std::string_view variable(const char* name) noexcept;

/// The number that `text` starts with, or -1.
[[nodiscard]] int leading_number(std::string_view text) noexcept;

/// Takes over a descriptor that came through `exec`. Throws BadResult if it is not open.
[[nodiscard]] UniqueFd claim_inherited(int fd);

}  // namespace mt::detail::frame
