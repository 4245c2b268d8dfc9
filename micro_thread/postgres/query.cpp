#include <micro_thread/postgres/query.h>

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

namespace mt::postgres {
namespace {

template <class Number>
void append_number(Buffer& text, Number number) {
  if constexpr (std::floating_point<Number>) {
    if (std::isnan(number)) return text.append("NaN");
    if (std::isinf(number)) return text.append(number > 0 ? "Infinity" : "-Infinity");
  }
  std::array<char, 32> digits{};
  text.append({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr});
}

}  // namespace

void Query::write_text(std::string_view text, bool in_array) {
  if (!in_array) return text_.append(text);
  text_.append("\"");
  for (std::size_t special = 0; (special = text.find_first_of("\"\\")) != std::string_view::npos;) {
    text_.append(text.substr(0, special));
    text_.append(text[special] == '"' ? R"(\")" : R"(\\)");
    text.remove_prefix(special + 1);
  }
  text_.append(text);
  text_.append("\"");
}

void Query::write_bytes(std::string_view bytes, bool in_array) {
  if (!in_array) return text_.append(bytes);
  const auto* first = reinterpret_cast<const unsigned char*>(bytes.data());
  text_.append(fmt::format(R"("\\x{:02x}")", fmt::join(first, first + bytes.size(), "")));
}

void Query::write_number(long long number) { append_number(text_, number); }
void Query::write_number(unsigned long long number) { append_number(text_, number); }
void Query::write_number(double number) { append_number(text_, number); }
void Query::write_number(float number) { append_number(text_, number); }

void Query::write_time(detail::postgres::Microseconds time) {
  using namespace std::chrono;
  // Past what a `year` holds, the date would wrap around.
  if (time >= sys_days(year::max() / January / 1)) return text_.append("infinity");
  if (time <= sys_days(year::min() / December / 31)) return text_.append("-infinity");
  const sys_days midnight = floor<days>(time);
  const year_month_day date(midnight);
  const hh_mm_ss clock(time - midnight);
  const int era_year = static_cast<int>(date.year());
  text_.append(fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:06}+00{}",
                           era_year > 0 ? era_year : 1 - era_year, static_cast<unsigned>(date.month()),
                           static_cast<unsigned>(date.day()), clock.hours().count(), clock.minutes().count(),
                           clock.seconds().count(), clock.subseconds().count(), era_year > 0 ? "" : " BC"));
}

void Query::end_text() {
  constexpr char end_of_text = '\0';
  text_.append(std::string_view(&end_of_text, 1));
}

void Query::end_value(std::size_t start, Form form) {
  const std::size_t size = text_.size() - start;
  end_text();
  values_.push_back({start, size, form});
}

}  // namespace mt::postgres
