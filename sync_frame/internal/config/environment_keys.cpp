#include <sync_frame/internal/config/environment_keys.h>

#include <micro_thread/http/detail/text.h>
#include <sync_frame/internal/config/config_file.h>
#include <sync_frame/internal/config/secrets.h>

namespace mt::detail::frame {
namespace {

constexpr std::string_view file_suffix = "_FILE";

/// A list is a TOML array of texts, or has commas between its items.
SettingValue parse_variable(const Key& key, std::string_view text) {
  if (key.holds<std::string>() && key.choices.empty()) return key.parse({std::string(text)});
  text = http::trim(text);
  if (!key.is_list()) return key.parse({std::string(text)});
  const char first = text.starts_with('[') ? (std::string(http::trim(text.substr(1))) + ' ').front() : ' ';
  if (first == '"' || first == '\'' || first == ']')
    return parse_toml_value(key, text);  // And not an IPv6 address.
  std::vector<std::string> items;
  while (!text.empty()) {
    if (const std::string_view item = http::trim(http::cut(text, ',')); !item.empty())
      items.emplace_back(item);
  }
  return key.parse(items);
}

std::optional<std::size_t> slot_of(const Schema& schema, std::string_view variable) {
  std::optional<std::size_t> found;
  for (std::size_t slot = 0; slot < schema.keys().size(); ++slot) {
    const Key& key = schema.keys()[slot];
    if (key.variable() != variable) continue;
    if (found) {
      throw ConfigError(fmt::format("{} could mean {} or {}: use a flag or the file", variable,
                                    schema.keys()[*found].path, key.path));
    }
    found = slot;
  }
  return found;
}

}  // namespace

void read_environment(const Schema& schema, const char* const* environment, Flags& flags) {
  Flags found;
  for (; *environment != nullptr; ++environment) {
    std::string_view text = *environment;
    const std::string_view name = http::cut(text, '=');
    if (!name.starts_with("MT_")) continue;
    if (name == "MT_CONFIG") {
      if (flags.config_file.empty()) flags.config_file = text;
    } else if (const std::optional<std::size_t> slot = slot_of(schema, name)) {
      const Key& key = schema.keys()[*slot];
      // A template whose own variable is not set leaves an empty one.
      if (flags.values.contains(*slot) || text.empty()) continue;
      try {
        found.values.emplace(*slot, parse_variable(key, text));
      } catch (const ConfigError& error) {
        throw ConfigError(fmt::format("{} {}", name, error.what()));
      }
    } else if (const auto secret = name.ends_with(file_suffix)
                                       ? slot_of(schema, name.substr(0, name.size() - file_suffix.size()))
                                       : std::nullopt) {
      if (!flags.values.contains(*secret) && !text.empty()) found.secret_files.emplace(*secret, text);
    } else if (const std::string meant = schema.misspelt_variable(name); !meant.empty()) {
      flags.warnings.push_back(fmt::format("the variable {} sets no key; the nearest is {}", name, meant));
    }
  }
  for (const auto& secret : found.secret_files) {
    if (found.values.contains(secret.first))
      throw ConfigError(
          fmt::format("both {0} and {0}{1} are set", schema.keys()[secret.first].variable(), file_suffix));
  }
  flags.values.merge(found.values);
  flags.secret_files = std::move(found.secret_files);
}

std::map<std::size_t, std::string> read_secret_files(const Schema& schema, const Flags& flags) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::map<std::size_t, std::string> texts;
  for (const auto& [slot, path] : flags.secret_files) {
    try {
      std::string& text = texts[slot] = read_config_file(path);
      // Editors and `echo` add these, and nobody means them as part of a secret.
      if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
      text.erase(text.find_last_not_of("\r\n") + 1);
      if (text.find('\0') != std::string::npos)
        throw ConfigError(path + ": it has a NUL byte; save it as UTF-8 text");
    } catch (const ConfigError& error) {
      throw ConfigError(fmt::format("{}{}: {}", schema.keys()[slot].variable(), file_suffix, error.what()));
    }
  }
  return texts;
}

SettingValue parse_secret(const Key& key, const std::string& text) try {
  Key secret = key;
  secret.conceal = conceal_all;
  return parse_variable(secret, text);
} catch (const ConfigError& error) {
  throw ConfigError(fmt::format("{}{}: the file's text {}", key.variable(), file_suffix, error.what()));
}

}  // namespace mt::detail::frame
