#include <sync_frame/internal/http/text.h>

#include <algorithm>
#include <charconv>

namespace mt::detail::frame {
namespace {

constexpr int lower(char letter) noexcept {
  return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

}  // namespace

bool equal_in_any_case(std::string_view left, std::string_view right) noexcept {
  return std::ranges::equal(left, right, {}, lower, lower);
}

bool is_token(std::string_view text) noexcept {
  return !text.empty() && std::ranges::all_of(text, [](char letter) {
    return (lower(letter) >= 'a' && lower(letter) <= 'z') ||
           std::string_view("-0123456789!#$%&'*+.^_`|~").find(letter) != std::string_view::npos;
  });
}

bool is_field_value(std::string_view value) noexcept {
  return std::ranges::none_of(
      value, [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7f; });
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

}  // namespace mt::detail::frame
