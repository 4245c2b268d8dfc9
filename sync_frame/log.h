#pragma once

// The server's log. A line carries the worker, the request and the trace that it was written for, and a call
// never waits: if the log's reader falls behind, the oldest lines are dropped and counted. Control characters
// are escaped.

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>

namespace mt::log {

/// How much a line matters. `log.level` sets the least that is written.
enum class Level : std::uint8_t {
  debug,    ///< Detail for developers.
  info,     ///< Normal events.
  warning,  ///< Trouble that the server rides out.
  error,    ///< Failures.
};

/// A key, and any value that fmt can format. Numbers and bools stay such in JSON. It borrows both, so make it
/// in the call: `log::info("paid", {{"order", id}, {"cents", 1250}})`.
class Field {
 public:
  /// A value, once it is formatted.
  struct Value {
    std::string text;  ///< Its text.
    bool is_number;    ///< Whether JSON leaves it unquoted: a number or a bool.
  };

  template <class T>
  Field(std::string_view key, const T& value) noexcept
      : key_(key), value_(static_cast<const void*>(std::addressof(value))), read_(read<T>) {}

  /// The key.
  [[nodiscard]] std::string_view key() const noexcept { return key_; }
  /// Formats the value.
  [[nodiscard]] Value value() const { return read_(value_); }

 private:
  template <class T>
  static Value read(const void* erased) {
    const T& value = *static_cast<const T*>(erased);
    bool is_number = std::is_integral_v<T> && !std::is_same_v<T, char>;
    if constexpr (std::is_floating_point_v<T>) is_number = std::isfinite(value);
    return {fmt::format("{}", value), is_number};
  }

  std::string_view key_;
  const void* value_;
  Value (*read_)(const void*);
};

/// The key-value fields of one line.
using Fields = std::initializer_list<Field>;

/// Whether lines of that level are written.
[[nodiscard]] bool enabled(Level level) noexcept;

/// Queues a line. Thread-safe. With no server running, it goes to standard error.
void write(Level level, std::string_view message) noexcept;
/// With fields, the message is plain text and no format.
void write(Level level, std::string_view message, Fields fields) noexcept;

inline void debug(std::string_view message, Fields fields) noexcept { write(Level::debug, message, fields); }
inline void info(std::string_view message, Fields fields) noexcept { write(Level::info, message, fields); }
inline void warning(std::string_view message, Fields fields) noexcept {
  write(Level::warning, message, fields);
}
inline void error(std::string_view message, Fields fields) noexcept { write(Level::error, message, fields); }

/// Formats a line as `fmt::format` does, and logs it.
template <class... Args>
void print(Level level, fmt::format_string<Args...> format, Args&&... args) {
  if (enabled(level)) write(level, fmt::format(format, std::forward<Args>(args)...));
}

/// Logs at the level `debug`: a format with its arguments, or a message with fields.
template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  log::print(Level::debug, format, std::forward<Args>(args)...);
}

/// Logs at the level `info`.
template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  log::print(Level::info, format, std::forward<Args>(args)...);
}

/// Logs at the level `warning`.
template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  log::print(Level::warning, format, std::forward<Args>(args)...);
}

/// Logs at the level `error`.
template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  log::print(Level::error, format, std::forward<Args>(args)...);
}

}  // namespace mt::log
