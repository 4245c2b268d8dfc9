#include <micro_thread/http/internal/plain_head.h>

#include <micro_thread/http/detail/byte_set.h>

#include <charconv>
#include <span>

namespace mt::detail::http {
namespace {

constexpr std::size_t most_plain_fields = 24;
constexpr std::size_t largest_plain_head = 4096;
constexpr ByteSet name_letters = ByteSet::alphanumerics_and("-_");
constexpr ByteSet value_letters = ByteSet().with(' ', '~');

/// Plain pointers, so that an array of them costs nothing to make.
struct FieldText {
  const char* name;
  const char* value;  // After the name, a colon and a space.
  const char* end;
};

/// `known` is in lower case. Among the letters of a name, one bit is all that case changes.
bool is_named(std::string_view name, std::string_view known) noexcept {
  if (name.size() != known.size()) return false;
  unsigned difference = 0;
  for (std::size_t at = 0; at < known.size(); ++at)
    difference |= (static_cast<unsigned char>(name[at]) | 0x20U) ^ static_cast<unsigned char>(known[at]);
  return difference == 0;
}

template <class Number>
bool is_number(std::string_view digits, Number& number) noexcept {
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && end == digits.end();
}

/// Removes the rest of a line, and gives its end. Null unless it is plain and whole.
const char* take_line(std::string_view& text) noexcept {
  text.remove_prefix(value_letters.span(text));
  if (!text.starts_with("\r\n")) return nullptr;
  text.remove_prefix(2);
  return text.data() - 2;
}

/// False if the field has a meaning that is left to Parser.
bool take_meaning(std::string_view name, std::string_view value,
                  std::optional<std::uint64_t>& length) noexcept {
  if (is_named(name, "content-length"))
    return !length && value.size() < 19 && is_number(value, length.emplace());
  if (is_named(name, "connection")) return value == "keep-alive";
  return !is_named(name, "transfer-encoding") && !is_named(name, "content-encoding") &&
         !is_named(name, "proxy-connection");
}

}  // namespace

[[gnu::flatten]] bool read_plain_head(std::string_view& input, Head& head) {
  constexpr std::string_view version = "HTTP/1.1 ";
  constexpr std::size_t status_end = version.size() + 3;
  std::string_view text = input.substr(0, largest_plain_head);
  unsigned status = 0;
  if (text.size() <= status_end || !text.starts_with(version) || text[status_end] != ' ' ||
      !is_number(text.substr(version.size(), 3), status) || status < 200 || status == 204 || status == 304) {
    return false;
  }
  text.remove_prefix(status_end);
  if (take_line(text) == nullptr) return false;

  std::array<FieldText, most_plain_fields> fields;  // NOLINT(*-member-init)
  std::size_t count = 0;
  std::optional<std::uint64_t> length;
  while (!text.starts_with("\r\n")) {
    const std::string_view name = text.substr(0, name_letters.span(text));
    text.remove_prefix(name.size());
    if (name.empty() || !text.starts_with(": ") || count == fields.size()) return false;
    text.remove_prefix(2);
    const char* value = text.data();
    const char* end = take_line(text);
    if (end == nullptr || *value == ' ' || end[-1] == ' ' || !take_meaning(name, {value, end}, length))
      return false;
    fields[count++] = {name.begin(), value, end};
  }
  if (!length) return false;

  head.fields.reserve(count);
  for (const FieldText& field : std::span(fields).first(count))
    head.fields.emplace_back(std::string_view(field.name, field.value - 2),
                             std::string_view(field.value, field.end));
  head.status = static_cast<int>(status);
  head.length = length;
  head.keep_alive = true;
  head.size = static_cast<std::size_t>(text.data() - input.data()) + 2;
  input.remove_prefix(head.size);
  return true;
}

}  // namespace mt::detail::http
