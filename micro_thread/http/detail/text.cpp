#include <micro_thread/http/detail/text.h>

#include <micro_thread/http/detail/byte_set.h>

#include <charconv>

namespace mt::detail::http {

bool is_token(std::string_view text) noexcept {
  static constexpr ByteSet letters = ByteSet::alphanumerics_and("-!#$%&'*+.^_`|~");
  return !text.empty() && letters.span(text) == text.size();
}

bool is_authority(std::string_view text) noexcept {
  static constexpr ByteSet letters = ByteSet::alphanumerics_and("-._~%!$&'()*+,;=:[]");
  return letters.span(text) == text.size();
}

bool is_field_value(std::string_view value) noexcept {
  return std::ranges::none_of(
      value, [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7f; });
}

std::optional<std::string_view> find_field(const HttpFields& fields, std::string_view name) noexcept {
  for (const auto& [its_name, value] : fields) {
    if (equal_in_any_case(its_name, name)) return value;
  }
  return std::nullopt;
}

void remove_field(HttpFields& fields, std::string_view name) {
  std::erase_if(fields, [&](const auto& field) { return equal_in_any_case(field.first, name); });
}

std::optional<std::string> percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const std::string_view digits = text.substr(at + 1, 2);
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2)
        return std::nullopt;
      at += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

std::string_view cut(std::string_view& text, char separator) noexcept {
  const std::string_view front = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), front.size() + 1));
  return front;
}

std::string_view trim(std::string_view text) noexcept {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

}  // namespace mt::detail::http
