#include <sync_frame/internal/config/value.h>

#include <micro_thread/http/detail/text.h>
#include <sync_frame/internal/config/config_file.h>

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

namespace mt::detail::frame {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t factor;
};

// Largest first, for `with_unit`.
constexpr std::array<Unit, 6> time_units{{{"h", 3'600'000'000'000},
                                          {"m", 60'000'000'000},
                                          {"s", 1'000'000'000},
                                          {"ms", 1'000'000},
                                          {"us", 1'000},
                                          {"ns", 1}}};
constexpr std::array<Unit, 4> size_units{{{"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"B", 1}}};

template <class T>
std::optional<T> number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<std::int64_t> amount(std::string_view text, std::span<const Unit> units) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ', digits.size())));
  const auto unit = std::ranges::find(units, text, &Unit::name);
  const std::optional<double> count = number<double>(digits);
  if (!count || unit == units.end()) return std::nullopt;
  return std::llround(
      std::min(*count * static_cast<double>(unit->factor), static_cast<double>(never.count())));
}

std::string with_unit(std::int64_t value, std::span<const Unit> units) {
  const auto unit = std::ranges::find_if(units, [&](const Unit& one) { return value % one.factor == 0; });
  return fmt::format("{}{}", value / unit->factor,
                     value == 0 ? units[units.size() / 2 - 1].name : unit->name);
}

std::string show_duration(Duration span) {
  return span >= never ? "never" : with_unit(span.count(), time_units);
}

[[noreturn]] void reject(const Key& key, std::string_view text, std::string_view detail = {}) {
  const std::string shown = key.conceal != nullptr ? key.conceal(std::string(text)) : std::string(text);
  throw ConfigError(fmt::format("must be {}, not {:?}{}", key.expects(), shown, shown == text ? detail : ""));
}

std::int64_t in_range(const Key& key, std::string_view text, std::optional<std::int64_t> value) {
  if (!value || *value < key.least || *value > key.most) reject(key, text);
  return *value;
}

void read(const Key& key, const std::string& text, bool& into) {
  into = http::equal_in_any_case(text, "true") || text == "1";
  if (!into && !http::equal_in_any_case(text, "false") && text != "0") reject(key, text);
}

void read(const Key& key, const std::string& text, std::int64_t& into) {
  std::optional<std::int64_t> value = number<std::int64_t>(text);
  if (!value && key.is_size) value = amount(text, size_units);
  into = in_range(key, text, value);
}

void read(const Key& key, const std::string& text, double& into) {
  const std::optional<double> value = number<double>(text);
  if (!value) reject(key, text);
  into = *value;
}

void read(const Key& key, const std::string& text, std::string& into) {
  const auto choice = std::ranges::find_if(
      key.choices, [&](const std::string& one) { return http::equal_in_any_case(one, text); });
  if (!key.choices.empty() && choice == key.choices.end()) reject(key, text);
  into = key.choices.empty() ? text : *choice;
}

void read(const Key& key, const std::string& text, Duration& into) {
  into = text == "never" ? never : Duration(in_range(key, text, text == "0" ? 0 : amount(text, time_units)));
}

// No name is looked up: that would take a thread, and a master that forks has none.
void read(const Key& key, const std::string& text, Endpoint& into) {
  const std::size_t colon = text.rfind(':');
  const std::string host = colon == std::string::npos ? "" : text.substr(0, colon);
  const bool is_local = host.empty() || host == "localhost";
  const Result<Endpoint> address = Endpoint::parse(is_local ? "127.0.0.1:" + text.substr(colon + 1) : text);
  if (!address) reject(key, text, is_local ? "" : fmt::format(" ({})", address.error()));
  into = *address;
}

template <class T>
void read(const Key& key, const std::string& text, std::vector<T>& into) {
  read(key, text, into.emplace_back());
}

}  // namespace

std::string Key::expects() const {
  const bool bounded = most != std::numeric_limits<std::int64_t>::max();
  if (holds<bool>()) return "true or false";
  if (holds<double>()) return "a number";
  if (is_size) return fmt::format("a size from {} to {}", show(least), show(most));
  if (holds<std::int64_t>())
    return bounded ? fmt::format("a whole number from {} to {}", least, most) : "a whole number";
  if (holds<Duration>()) {
    return fmt::format(R"(a duration with its unit, such as "250ms", "5s" or "never"{})",
                       least > 0 ? ", of at least " + show_duration(Duration(least)) : "");
  }
  if (holds<Endpoint>() || holds<std::vector<Endpoint>>()) {
    return R"(an address such as "9000", "10.0.0.1:9000", "[::1]:9000" or "unix:/run/app.sock")";
  }
  return choices.empty() ? "text in quotes" : fmt::format("one of {:?}", fmt::join(choices, ", "));
}

std::string Key::flag() const {
  std::string name = "--" + flag_prefix + path.substr(path.starts_with("app.") ? 4 : 0);
  std::ranges::replace(name, '_', '-');
  return name;
}

std::string Key::variable() const {
  std::string name = "MT_";
  for (const char letter : path) name += letter == '.' || letter == '-' ? '_' : letter;
  return boost::to_upper_copy(name, std::locale::classic());
}

SettingValue Key::parse(const std::vector<std::string>& texts) const {
  if (texts.empty() && least > 0) throw ConfigError("must not be empty");
  SettingValue parsed = std::visit(
      [&]<class T>(const T&) {
        T value{};
        for (const std::string& text : texts) read(*this, text, value);
        return SettingValue(std::in_place_type<T>, std::move(value));
      },
      fallback);
  if (const std::string flaw = find_flaw ? find_flaw(parsed) : ""; !flaw.empty()) {
    const std::string shown =
        conceal != nullptr && !holds<std::string>() && !is_list() ? conceal(texts.back()) : show(parsed);
    throw ConfigError(fmt::format("cannot be {}: {}", shown, flaw));
  }
  return parsed;
}

std::string Key::show(const SettingValue& value) const {
  return std::visit(
      [&]<class T>(const T& held) -> std::string {
        if constexpr (std::is_same_v<T, Duration>) {
          return toml_string(show_duration(held));
        } else if constexpr (std::is_same_v<T, std::int64_t>) {
          return is_size ? toml_string(with_unit(held, size_units)) : fmt::to_string(held);
        } else if constexpr (std::is_arithmetic_v<T>) {
          return fmt::to_string(held);
        } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, Endpoint>) {
          const std::string text = fmt::format("{}", held);
          return toml_string(conceal != nullptr ? conceal(text) : text);
        } else {
          std::vector<std::string> items;
          items.reserve(held.size());
          for (const auto& item : held) items.push_back(show(item));
          return fmt::format("[{}]", fmt::join(items, ", "));
        }
      },
      value);
}

}  // namespace mt::detail::frame
