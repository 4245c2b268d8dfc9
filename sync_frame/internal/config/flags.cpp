#include <sync_frame/internal/config/flags.h>

#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

namespace mt::detail::frame {
namespace {

std::string group_of(const Key& key) {
  const std::size_t dot = key.path.rfind('.');
  return dot == std::string::npos ? "Options" : fmt::format("[{}]", key.path.substr(0, dot));
}

std::string type_name(const Key& key) {
  if (!key.choices.empty()) return fmt::format("{}", fmt::join(key.choices, "|"));
  if (key.holds<Endpoint>() || key.holds<std::vector<Endpoint>>()) return "ADDR";
  if (key.holds<Duration>()) return "DURATION";
  if (key.holds<bool>()) return "true|false";
  if (key.is_size) return "SIZE";
  return key.holds<std::int64_t>() || key.holds<double>() ? "N" : "TEXT";
}

}  // namespace

Flags Flags::parse(const Schema& schema, const std::vector<std::string>& arguments) {
  Flags flags;
  CLI::App parser(
      "Each key of the config file is also an environment variable, such as MT_LOG_LEVEL for log.level, and "
      "a flag.\n"
      "A flag wins over a variable, and that over the file.",
      arguments.front());
  parser.allow_extras();
  parser.get_formatter()->column_width(46);
  parser.add_option("--config", flags.config_file, "A TOML file")->type_name("FILE");
  parser.add_flag("--check-config", flags.check_config, "Print the settings that would apply, and exit");
  for (const Key& key : schema.keys()) {
    CLI::Option* option =
        parser.add_option(key.positional ? key.flag().substr(2) + "," + key.flag() : key.flag());
    option->description(key.help);
    option->group(group_of(key))->type_name(type_name(key));
    if (!key.positional)
      option->multi_option_policy(
          CLI::MultiOptionPolicy::TakeAll);  // A list keeps all, and the rest the last.
    if (key.holds<bool>()) option->expected(0, 1)->default_str("true");  // What it means alone.
  }

  try {
    parser.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend() - 1));
  } catch (const CLI::CallForHelp&) {
    for (const Key& key : schema.keys()) parser.get_option(key.flag())->default_str(key.show(key.fallback));
    flags.help = parser.help();
    return flags;
  } catch (const CLI::ParseError& error) {
    throw ConfigError(error.what());
  }
  for (const std::string& extra : parser.remaining()) {
    const std::string name = extra.substr(0, extra.find('='));  // Its value may be a secret.
    throw ConfigError(extra.starts_with("--") ? fmt::format("unknown flag {:?}; the nearest is {}", name,
                                                            schema.nearest_flag(name))
                                              : fmt::format("unexpected argument {:?}; see --help", extra));
  }

  for (std::size_t slot = 0; slot < schema.keys().size(); ++slot) {
    const Key& key = schema.keys()[slot];
    const CLI::Option& option = *parser.get_option(key.flag());
    try {
      if (option.count() != 0) flags.values.emplace(slot, key.parse(option.results()));
    } catch (const ConfigError& error) {
      throw ConfigError(fmt::format("{} {}", key.flag(), error.what()));
    }
  }
  return flags;
}

}  // namespace mt::detail::frame
