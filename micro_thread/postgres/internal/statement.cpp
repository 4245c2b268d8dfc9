#include <micro_thread/postgres/internal/statement.h>

#include <micro_thread/postgres/internal/oids.h>

#include <charconv>

namespace mt::detail::postgres {

namespace {

template <class Number>
bool are_all_in_range(std::string_view numbers) noexcept {
  for (std::size_t start = 0; (start = numbers.find_first_of("-0123456789")) != std::string_view::npos;) {
    Number number = 0;
    const auto [end, flaw] = std::from_chars(numbers.data() + start, numbers.data() + numbers.size(), number);
    if (flaw != std::errc()) return false;
    numbers.remove_prefix(static_cast<std::size_t>(end - numbers.data()));
  }
  return true;
}

/// As the server writes one.
bool is_canonical_uuid(std::string_view text) noexcept {
  return text.size() == 36 && text.find_first_not_of("0123456789abcdef-") == std::string_view::npos &&
         text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-';
}

}  // namespace

Parameters::Parameters(const Query& query)
    : values(query.values_.size()),
      sizes(values.size()),
      formats(values.size()),
      types(values.size()),
      query_(query) {
  for (std::size_t place = 0; place < values.size(); ++place) {
    const Query::Value& value = query.values_[place];
    if (value.form != Query::Form::null) values[place] = query.text_.data() + value.start;
    sizes[place] = static_cast<int>(value.size);
    if (value.form != Query::Form::bytes) continue;
    formats[place] = 1;
    types[place] = oid::bytea;
  }
}

bool Parameters::fits(Query::Form form, std::string_view written, unsigned type) noexcept {
  using enum Query::Form;
  const auto holds_integers = [&](unsigned int2, unsigned int4, unsigned int8) {
    return type == int8   ? are_all_in_range<std::int64_t>(written)
           : type == int4 ? are_all_in_range<std::int32_t>(written)
                          : type == int2 && are_all_in_range<std::int16_t>(written);
  };
  if (form == null) return true;
  if (form == bytes || type == oid::bytea) return form == bytes && type == oid::bytea;
  if (type == oid::text || type == oid::varchar) return true;
  switch (form) {
    case text: return type == oid::uuid && is_canonical_uuid(written);
    case boolean: return type == oid::boolean;
    case integer: return type == oid::numeric || holds_integers(oid::int2, oid::int4, oid::int8);
    case real: return type == oid::numeric || type == oid::float8;
    case time: return type == oid::timestamptz;
    case integers: return holds_integers(oid::int2_array, oid::int4_array, oid::int8_array);
    case texts: return type == oid::text_array || type == oid::varchar_array;
    default: return false;
  }
}

bool Parameters::fit(std::span<const unsigned> inferred) const noexcept {
  return std::ranges::equal(query_.values_, inferred, [&](const Query::Value& value, unsigned type) {
    return fits(value.form, query_.text_.view().substr(value.start, value.size), type);
  });
}

Result<void> Parameters::check(const Query& query) noexcept {
  constexpr const char* step = "check the query";
  constexpr std::size_t most_values = 65535;
  constexpr std::size_t most_bytes = (std::size_t{1} << 30U) - (std::size_t{1} << 20U);
  const auto flaw = [](const char* reason) {
    return Error(std::errc::invalid_argument, step).with_reason(reason);
  };
  if (query.text_.empty()) return flaw("it was moved from");
  if (query.text_.size() > most_bytes) return Error(Errc::too_large, step).with_limit(most_bytes);
  if (query.values_.size() > most_values) return flaw("it has too many parameters").with_limit(most_values);
  // libpq would cut these short in silence.
  if (query.sql().find('\0') != std::string_view::npos) return flaw("the SQL has a NUL byte");
  for (const Query::Value& value : query.values_) {
    if (value.form != Query::Form::bytes &&
        query.text_.view().substr(value.start, value.size).find('\0') != std::string_view::npos) {
      return flaw("a text parameter has a NUL byte, which only a bytea can hold: pass a span of std::byte");
    }
  }
  return {};
}

std::string_view shown_name(std::string_view sql) noexcept {
  const auto is_letter = [](char letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; };
  while (true) {  // A comment may hold anything.
    sql.remove_prefix(std::min(sql.size(), sql.find_first_not_of(" \t\r\n(")));
    if (!sql.starts_with("--") && !sql.starts_with("/*")) break;
    const std::string_view end = sql.front() == '-' ? "\n" : "*/";
    sql.remove_prefix(std::min(sql.size() - end.size(), sql.find(end, 2)) + end.size());
  }
  sql = sql.substr(0, 64);
  const auto* const first = std::ranges::find_if(sql, is_letter);
  return {first, std::find_if_not(first, sql.end(), is_letter)};
}

}  // namespace mt::detail::postgres
