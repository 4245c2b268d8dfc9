#pragma once

// Keys that `MT_*` environment variables set.

#include <sync_frame/internal/config/flags.h>

namespace mt::detail::frame {

/// Adds to `flags` what `environment` says of the keys that no flag has set. Throws ConfigError.
void read_environment(const Schema& schema, const char* const* environment, Flags& flags);

/// The texts of the files that the variables name, by slot. Throws ConfigError.
[[nodiscard]] std::map<std::size_t, std::string> read_secret_files(const Schema& schema, const Flags& flags);

/// Reads one of those. The ConfigError does not quote it.
[[nodiscard]] SettingValue parse_secret(const Key& key, const std::string& text);

}  // namespace mt::detail::frame
