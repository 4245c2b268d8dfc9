#include <micro_thread/postgres/detail/convert.h>

#include <libpq-fe.h>
#include <micro_thread/postgres/internal/oids.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

namespace mt::detail::postgres {
namespace {

bool is_integer_type(unsigned type) noexcept {
  return type == oid::int4 || type == oid::int8 || type == oid::int2 || type == oid::oid;
}

template <class Number>
Misfit parse_integer(std::string_view text, unsigned type, Number& into) noexcept {
  if (!is_integer_type(type) && type != oid::numeric)
    return {"an integer was asked for, but the column has another type"};
  if (std::is_unsigned_v<Number> && text.starts_with('-')) return out_of_range;
  const auto [end, flaw] = std::from_chars(text.data(), text.data() + text.size(), into);
  if (flaw == std::errc::result_out_of_range) return out_of_range;
  const std::string_view fraction(end, text.data() + text.size());
  if (flaw != std::errc() || fraction.find_first_not_of(".0") != std::string_view::npos)
    return {"an integer was asked for, but the number is not whole"};
  return {};
}

template <class Number>
Misfit parse_real(std::string_view text, unsigned type, Number& into) noexcept {
  if (type != oid::float8 && type != oid::float4 && type != oid::numeric && !is_integer_type(type))
    return {"a number was asked for, but the column has another type"};
  return std::from_chars(text.data(), text.data() + text.size(), into).ec == std::errc() ? Misfit()
                                                                                         : out_of_range;
}

/// Reads the ISO form of a date or a time, piece by piece.
class TimeText {
 public:
  explicit TimeText(std::string_view text) noexcept : rest(text) {}

  bool skip(std::string_view mark) noexcept {
    if (!rest.starts_with(mark)) return false;
    rest.remove_prefix(mark.size());
    return true;
  }
  int number() noexcept {
    unsigned value = 0;
    const auto [end, flaw] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    is_sound = is_sound && flaw == std::errc();
    digits = static_cast<std::size_t>(end - rest.data());
    rest.remove_prefix(digits);
    return static_cast<int>(std::min(value, 1'000'000U));
  }
  /// Hours, and perhaps minutes, seconds and their fraction.
  std::chrono::microseconds clock() noexcept {
    std::chrono::microseconds time = std::chrono::hours(number());
    if (skip(":")) time += std::chrono::minutes(number());
    if (skip(":")) time += std::chrono::seconds(number());
    if (!skip(".")) return time;
    int fraction = number();
    for (std::size_t place = digits; place < 6; ++place) fraction *= 10;
    return time + std::chrono::microseconds(fraction);
  }

  std::string_view rest;
  std::size_t digits = 0;  ///< Of the last number.
  bool is_sound = true;
};

/// None if it is no array's. Items of a type that the client does not know count as text.
std::optional<unsigned> item_type_of(unsigned type) noexcept {
  static constexpr std::array<std::pair<unsigned, unsigned>, 19> arrays{{
      {199, oid::text},
      {1000, oid::boolean},
      {1001, oid::bytea},
      {1003, oid::text},
      {oid::int2_array, oid::int2},
      {oid::int4_array, oid::int4},
      {oid::text_array, oid::text},
      {1014, oid::text},
      {oid::varchar_array, oid::text},
      {oid::int8_array, oid::int8},
      {1021, oid::float4},
      {1022, oid::float8},
      {1028, oid::oid},
      {1115, oid::timestamp},
      {1182, oid::date},
      {1185, oid::timestamptz},
      {1231, oid::numeric},
      {2951, oid::text},
      {3807, oid::text},
  }};
  if (type >= oid::first_defined) return oid::text;
  const auto* const found = std::ranges::find(arrays, type, &std::pair<unsigned, unsigned>::first);
  return found != arrays.end() ? std::optional(found->second) : std::nullopt;
}

/// Takes one item off `rest`, and leaves what follows it.
std::optional<std::string> take_item(std::string_view& rest) {
  if (!rest.starts_with('"')) {
    const std::string_view word = rest.substr(0, rest.find(','));
    rest.remove_prefix(word.size());
    return word == "NULL" ? std::nullopt : std::optional<std::string>(word);
  }
  std::string item;
  std::size_t place = 1;
  for (; place < rest.size() && rest[place] != '"'; ++place) {
    if (rest[place] == '\\' && place + 1 < rest.size()) ++place;
    item += rest[place];
  }
  rest.remove_prefix(std::min(place + 1, rest.size()));
  return item;
}

}  // namespace

Misfit parse(std::string_view text, unsigned type, std::string& into) {
  if (type == oid::bytea) return parse_bytes(text, type, into);
  into = text;
  return {};
}

Misfit parse_bytes(std::string_view text, unsigned type, std::string& into) {
  if (type != oid::bytea) return {"bytes were asked for, but the column is not a bytea"};
  const std::string terminated(text);
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(terminated.c_str()), &size), PQfreemem);
  if (!bytes) throw std::bad_alloc();
  into.assign(reinterpret_cast<const char*>(bytes.get()), size);
  return {};
}

Misfit parse(std::string_view text, unsigned type, bool& into) noexcept {
  if (type != oid::boolean) return {"a bool was asked for, but the column has another type"};
  into = text == "t";
  return {};
}

Misfit parse(std::string_view text, unsigned type, long long& into) noexcept {
  return parse_integer(text, type, into);
}
Misfit parse(std::string_view text, unsigned type, unsigned long long& into) noexcept {
  return parse_integer(text, type, into);
}
Misfit parse(std::string_view text, unsigned type, double& into) noexcept {
  return parse_real(text, type, into);
}
Misfit parse(std::string_view text, unsigned type, float& into) noexcept {
  return parse_real(text, type, into);
}

Misfit parse(std::string_view text, unsigned type, Microseconds& into) noexcept {
  using namespace std::chrono;
  if (type != oid::timestamptz && type != oid::timestamp && type != oid::date)
    return {"a time was asked for, but the column has another type"};
  if (text.ends_with("infinity")) return out_of_range;
  const bool is_before_christ = text.ends_with(" BC");
  TimeText reader(text.substr(0, text.size() - (is_before_christ ? 3 : 0)));
  const int era_year = reader.number();
  const bool starts_with_year = reader.digits >= 4 && reader.skip("-");
  const month its_month(static_cast<unsigned>(reader.number()));
  reader.skip("-");
  const day its_day(static_cast<unsigned>(reader.number()));
  microseconds time = reader.skip(" ") ? reader.clock() : microseconds();
  if (reader.skip("+")) time -= reader.clock();
  if (reader.skip("-")) time += reader.clock();
  if (!starts_with_year || !reader.is_sound || !reader.rest.empty())
    return {"the server's DateStyle must be ISO"};
  if (era_year > static_cast<int>(year::max())) return out_of_range;
  into = sys_days(year(is_before_christ ? 1 - era_year : era_year) / its_month / its_day) + time;
  return {};
}

Misfit parse(std::string_view text, unsigned type, Array& into) {
  const std::optional<unsigned> item_type = item_type_of(type);
  if (text.starts_with('['))
    text.remove_prefix(text.find('=') + 1);  // Its bounds, if it does not start at 1.
  if (!item_type || !text.starts_with('{') || !text.ends_with('}'))
    return {"a vector was asked for, but the column is not an array of a known type"};
  if (text.starts_with("{{")) return {"the array has more than one dimension"};
  into.item_type = *item_type;
  for (std::string_view rest = text.substr(1, text.size() - 2); !rest.empty();) {
    into.items.push_back(take_item(rest));
    if (!rest.empty()) rest.remove_prefix(1);
  }
  return {};
}

}  // namespace mt::detail::postgres
