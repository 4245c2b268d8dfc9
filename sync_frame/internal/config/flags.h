#pragma once

#include <sync_frame/internal/config/schema.h>

#include <map>

namespace mt::detail::frame {

struct Flags {
  std::string config_file;
  bool check_config = false;
  /// What to print, if `--help` was given.
  std::string help;
  /// By slot.
  std::map<std::size_t, SettingValue> values;

  /// `arguments` begin with the program's name. Throws ConfigError.
  [[nodiscard]] static Flags parse(const Schema& schema, const std::vector<std::string>& arguments);
};

}  // namespace mt::detail::frame
