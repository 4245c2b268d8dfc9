#pragma once

// One key of the config: what it may hold, and how that is written as text.

#include <sync_frame/setting.h>

#include <functional>
#include <limits>
#include <stdexcept>

namespace mt::detail::frame {

/// Bad flags or a bad config file. The message is for the user.
class ConfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What the duration "never" is. Unlike the maximum, it can be added to the time.
inline constexpr Duration never = std::chrono::years(100);

struct Key {
  std::string path;       ///< Such as "limits.frame".
  SettingValue fallback;  ///< It also gives the key its type.
  std::string help{};
  bool fixed = false;    ///< A reload cannot change it.
  bool is_size = false;  ///< An integer that may have a unit, such as "16MiB".
  std::int64_t least = std::numeric_limits<std::int64_t>::min();  ///< A duration's is in nanoseconds.
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
  std::vector<std::string> choices{};
  bool positional = false;  ///< Its flag may be left out before its value.
  /// A further test of a value: it says what is wrong, or nothing.
  std::function<std::string(const SettingValue&)> find_flaw{};
  /// What to show in place of a text that may hold a secret.
  std::string (*conceal)(const std::string& text) = nullptr;
  /// A bool's: unless it is set itself, it is true once any of these keys is given a value.
  std::vector<std::string> implied_by{};
  /// Set if a program's own setting has the flag that this key would have.
  std::string flag_prefix{};

  template <class T>
  [[nodiscard]] bool holds() const noexcept {
    return std::holds_alternative<T>(fallback);
  }
  [[nodiscard]] bool is_list() const noexcept {
    return holds<std::vector<std::string>>() || holds<std::vector<Endpoint>>();
  }
  /// Such as "a duration with its unit, such as \"250ms\"".
  [[nodiscard]] std::string expects() const;
  [[nodiscard]] std::string flag() const;
  /// Such as "MT_LIMITS_FRAME".
  [[nodiscard]] std::string variable() const;

  /// Reads one text, or one for each item of a list. The ConfigError says what is wrong, but not where.
  [[nodiscard]] SettingValue parse(const std::vector<std::string>& texts) const;
  /// As it would stand in the file.
  [[nodiscard]] std::string show(const SettingValue& value) const;
};

}  // namespace mt::detail::frame
