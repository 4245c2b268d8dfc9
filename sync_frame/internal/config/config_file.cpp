#include <sync_frame/internal/config/config_file.h>

#include <toml++/toml.h>

#include <fstream>
#include <map>
#include <sstream>

namespace mt::detail::frame {
namespace {

/// The text that a flag would have for this value, if its type suits the key.
std::string as_text(const Key& key, const toml::node& node) {
  const bool is_text = key.holds<std::string>() || key.holds<std::vector<std::string>>();
  if (node.is_string()) return node.ref<std::string>();
  if (node.is_boolean() && key.holds<bool>()) return fmt::to_string(node.ref<bool>());
  if (node.is_integer() && !is_text) return fmt::to_string(node.ref<std::int64_t>());
  if (node.is_floating_point() && key.holds<double>()) return fmt::to_string(node.ref<double>());
  std::ostringstream type;
  type << node.type();
  throw ConfigError(fmt::format("must be {}, not a value of type {}", key.expects(), type.str()));
}

SettingValue value_of(const Key& key, const toml::node& node) {
  if (!node.is_array() || !key.is_list()) return key.parse({as_text(key, node)});
  std::vector<std::string> texts;
  for (const toml::node& item : *node.as_array()) texts.push_back(as_text(key, item));
  return key.parse(texts);
}

struct Walk {
  void visit(const toml::table& table, const std::string& prefix) {
    for (const auto& [name, node] : table) {
      // In quotes, a dot is part of the name. Taking it for a path would give one key two spellings.
      const bool has_dot = name.str().find('.') != std::string_view::npos;
      const std::string path =
          prefix + (has_dot ? toml_string(std::string(name.str())) : std::string(name.str()));
      try {
        visit(path, node);
      } catch (const ConfigError& error) {
        faults.emplace(name.source().begin.line, error.what());
      }
    }
  }

  void visit(const std::string& path, const toml::node& node) {
    if (const std::optional<std::size_t> slot = schema.find(path)) {
      try {
        values[*slot] = value_of(schema.keys()[*slot], node);
        given.insert(*slot);
      } catch (const ConfigError& error) {
        throw ConfigError(fmt::format("{} {}", path, error.what()));
      }
    } else if (node.is_table() && (schema.has_section(path) || !node.as_table()->empty() || path == "app")) {
      visit(*node.as_table(), path + '.');
    } else if (schema.has_section(path)) {
      throw ConfigError(fmt::format("{0} is a section: write [{0}]", path));
    } else {
      throw ConfigError(fmt::format("unknown key {:?}; the nearest is {}", path, schema.nearest(path).path));
    }
  }

  const Schema& schema;
  std::vector<SettingValue>& values;
  std::set<std::size_t> given{};
  std::map<toml::source_index, std::string> faults{};  // By line, as a table is walked by name.
};

}  // namespace

std::string read_config_file(const std::string& path) {
  std::string text(largest_config_file + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (file) throw ConfigError(fmt::format("{}: a config file may have at most 1 MiB", path));
  if (!file.eof()) throw ConfigError(fmt::format("{}: {}", path, std::system_category().message(errno)));
  return text.substr(0, static_cast<std::size_t>(file.gcount()));
}

std::set<std::size_t> parse_config_file(const Schema& schema, const std::string& path, std::string_view text,
                                        std::vector<SettingValue>& values) {
  Walk walk{schema, values};
  try {
    walk.visit(toml::parse(text), "");
  } catch (const toml::parse_error& error) {
    walk.faults.emplace(error.source().begin.line, error.description());
  }
  if (walk.faults.empty()) return std::move(walk.given);
  const auto& [line, fault] = *walk.faults.begin();
  throw ConfigError(fmt::format("{}:{}: {}", path, line, fault));
}

SettingValue parse_toml_value(const Key& key, std::string_view text) try {
  const toml::table table = toml::parse("value = " + std::string(text));
  return value_of(key, *table.get("value"));
} catch (const toml::parse_error&) {
  throw ConfigError(
      R"(must be a list, such as a,b or ["a", "b"])");  // The parser's words may quote a secret.
}

std::string toml_string(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

}  // namespace mt::detail::frame
