#pragma once

#include <micro_thread/base/deadline.h>

#include <exception>
#include <string>
#include <string_view>

namespace mt::detail {

/// Sends one line to the log sink.
void warn(std::string_view line) noexcept;

/// Users' text with its control characters written as `\xNN`, so that it cannot forge a line.
std::string printable(std::string_view text);

/// Such as "850 us", "12.5 ms" or "3.20 s".
std::string duration_text(Duration span);

/// An exception's `what()`, made printable.
std::string describe(const std::exception_ptr& exception);

}  // namespace mt::detail
