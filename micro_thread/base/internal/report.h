#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace mt::detail {

/// Sends one line to the log sink.
void warn(std::string_view line) noexcept;

/// Users' text with its control characters written as `\xNN`, so that it cannot forge a line.
std::string printable(std::string_view text);

/// An exception's `what()`, made printable.
std::string describe(const std::exception_ptr& exception);

}  // namespace mt::detail
