#pragma once

// The server's log. A line carries the worker and the request that it was written for, and a call never
// waits: if the log's reader falls behind, the oldest lines are dropped and counted. Control characters are
// escaped.

#include <fmt/format.h>

#include <cstdint>

namespace mt::log {

enum class Level : std::uint8_t { debug, info, warning, error };

[[nodiscard]] bool enabled(Level level) noexcept;

/// Thread-safe. With no server running, the line goes to standard error.
void write(Level level, std::string_view message) noexcept;

template <class... Args>
void print(Level level, fmt::format_string<Args...> format, Args&&... args) {
  if (enabled(level)) write(level, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  log::print(Level::debug, format, std::forward<Args>(args)...);
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  log::print(Level::info, format, std::forward<Args>(args)...);
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  log::print(Level::warning, format, std::forward<Args>(args)...);
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  log::print(Level::error, format, std::forward<Args>(args)...);
}

}  // namespace mt::log
