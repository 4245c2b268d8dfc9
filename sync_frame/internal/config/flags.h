#pragma once

#include <sync_frame/internal/config/schema.h>

#include <map>

namespace mt::detail::frame {

/// What the command line says, and under `App::run` the environment too.
struct Flags {
  std::string config_file;
  bool check_config = false;
  /// What to print, if `--help` was given.
  std::string help;
  /// By slot.
  std::map<std::size_t, SettingValue> values;
  /// The files that hold these keys' values. They are read at each reload.
  std::map<std::size_t, std::string> secret_files;
  /// For the log, once it is open.
  std::vector<std::string> warnings;

  /// `arguments` begin with the program's name. Throws ConfigError.
  [[nodiscard]] static Flags parse(const Schema& schema, const std::vector<std::string>& arguments);
};

}  // namespace mt::detail::frame
