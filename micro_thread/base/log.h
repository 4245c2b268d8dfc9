#pragma once

#include <string_view>

namespace mt {

/// Receives one line, without its line feed. It is called from any thread, and must not park.
using LogSink = void (*)(std::string_view line);

/// Redirects the library's warnings, which are rare: no routine failure is logged. Null restores the
/// default, standard error. Returns the previous sink. Thread-safe.
LogSink set_log_sink(LogSink sink) noexcept;

}  // namespace mt
