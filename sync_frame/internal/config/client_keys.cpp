#include <sync_frame/internal/config/client_keys.h>

#include <micro_thread/http/detail/text.h>
#include <sync_frame/internal/config/backend_keys.h>
#include <sync_frame/internal/config/secrets.h>

namespace mt::detail::frame {
namespace {

using Pairs = OptionKey::Pairs;
using Texts = std::vector<std::string>;

constexpr std::int64_t largest_count = std::int64_t{1} << 50U;

std::string find_flaw_in_pairs(const SettingValue& value) {
  const auto has_colon = [](const std::string& text) { return text.find(':') != std::string::npos; };
  return std::ranges::all_of(std::get<Texts>(value), has_colon) ? "" : R"(each must be "Name: value")";
}

template <class T>
void describe_option(const T& option, Key& key) {
  if constexpr (std::is_same_v<T, std::size_t>) {
    key.fallback = static_cast<std::int64_t>(std::min<std::size_t>(option, largest_count));
    key.least = 0;
    key.most = largest_count;
  } else if constexpr (std::is_same_v<T, Duration>) {
    key.fallback = std::min(option, never);
  } else if constexpr (std::is_same_v<T, Pairs>) {
    Texts& texts = key.fallback.emplace<Texts>();
    for (const auto& [name, value] : option) texts.push_back(fmt::format("{}: {}", name, value));
    key.find_flaw = find_flaw_in_pairs;
    key.conceal = conceal_value;
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    key.fallback = std::string(key.choices.at(option));
  } else {
    key.fallback = option;
  }
}

template <class T>
void set_option(const SettingValue& value, const OptionKey& key, T& option) {
  if constexpr (std::is_same_v<T, std::size_t>) {
    option = static_cast<std::size_t>(std::get<std::int64_t>(value));
  } else if constexpr (std::is_same_v<T, Duration>) {
    option = std::get<T>(value) >= never ? Duration::max() : std::get<T>(value);
  } else if constexpr (std::is_same_v<T, Pairs>) {
    option.clear();
    for (std::string_view text : std::get<Texts>(value)) {
      const std::string_view name = http::cut(text, ':');
      option.emplace_back(name, http::trim(text));
    }
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    option =
        static_cast<T>(std::ranges::find(key.choices, std::get<std::string>(value)) - key.choices.begin());
  } else {
    option = std::get<T>(value);
  }
}

std::string client_key_path(const std::string& name, const OptionKey& option) {
  return fmt::format("backends.{}.{}", name, option.name);
}

/// The policy's options by themselves. The client may do without addresses.
void try_policy(BackendOptions options) {
  if (options.addresses.empty()) options.addresses = {"unix:@to-be-configured"};
  const Backend unused({.framing = framing::line()}, std::move(options));
}

/// Keys that are each valid may not suit one another, and only the client can tell.
void check_client(const Config& config, const std::string& name, ClientKind kind, const std::any& defaults) {
  std::any options = client_options(config, name, kind, defaults);
  const OptionKeys keys = kind.keys(options);
  bool has_address = !keys.policy->addresses.empty() || keys.policy->resolver;
  std::string wanted = fmt::format("backends.{}.addresses", name);
  for (const OptionKey& option : keys.own) {
    if (option.kind != OptionKey::Kind::address_url && option.kind != OptionKey::Kind::connection_string)
      continue;
    has_address = has_address || !std::get<std::string*>(option.option)->empty();
    wanted = fmt::format("{} or {}", client_key_path(name, option), wanted);
  }
  if (!has_address) throw ConfigError(fmt::format("backends.{} has no address: set {}", name, wanted));
  try {
    kind.try_options(options);
  } catch (const BadResult& flaw) {
    throw ConfigError(fmt::format("backends.{}: {}", name, flaw.what()));
  }
}

}  // namespace

void add_client_keys(Schema& schema, const std::string& name, ClientKind kind, std::any defaults) {
  using enum OptionKey::Kind;
  const OptionKeys keys = kind.keys(defaults);
  for (const OptionKey& option : keys.own) {
    Key key{.path = client_key_path(name, option),
            .fallback = {},
            .help = option.help,
            .is_size = option.kind == size};
    key.choices.assign(option.choices.begin(), option.choices.end());
    std::visit([&](const auto* value) { describe_option(*value, key); }, option.option);
    if (option.kind == secret) key.conceal = conceal_all;
    if (option.kind == url || option.kind == address_url) key.conceal = conceal_user;
    if (option.kind == connection_string) key.conceal = conceal_login;
    schema.add(std::move(key));
  }
  add_backend_keys(schema, name, *keys.policy, try_policy, false);
  schema.checks.emplace_back([=](const Config& config) { check_client(config, name, kind, defaults); });
}

std::any client_options(const Config& config, const std::string& name, ClientKind kind, std::any defaults) {
  const OptionKeys keys = kind.keys(defaults);
  *keys.policy = backend_options(config, name, *keys.policy);
  for (const OptionKey& option : keys.own) {
    std::visit([&](auto* value) { set_option(config.at(client_key_path(name, option)), option, *value); },
               option.option);
    if (option.kind != OptionKey::Kind::shared_count) continue;
    std::size_t& count = *std::get<std::size_t*>(option.option);
    if (count != 0) count = std::max<std::size_t>(count / std::max<std::size_t>(config.workers, 1), 1);
  }
  return defaults;
}

}  // namespace mt::detail::frame
