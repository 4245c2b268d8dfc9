#pragma once

#include <sync_frame/internal/config/schema.h>

#include <set>

namespace mt::detail::frame {

inline constexpr std::size_t largest_config_file = std::size_t{1} << 20U;

/// The text of a config file. Throws ConfigError.
[[nodiscard]] std::string read_config_file(const std::string& path);

/// Puts what `text` sets into `values`, by slot, and returns those slots. The ConfigError names the file
/// `path`, and the first bad line.
std::set<std::size_t> parse_config_file(const Schema& schema, const std::string& path, std::string_view text,
                                        std::vector<SettingValue>& values);

/// `text` as a TOML string, in quotes.
[[nodiscard]] std::string toml_string(const std::string& text);

/// Reads what could stand after the key's `=`. The ConfigError says what is wrong, but not where.
[[nodiscard]] SettingValue parse_toml_value(const Key& key, std::string_view text);

}  // namespace mt::detail::frame
