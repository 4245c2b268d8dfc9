// The path and the query of a URL.

#include <micro_thread/http/detail/byte_set.h>
#include <micro_thread/http/detail/text.h>
#include <micro_thread/http/internal/url.h>
#include <micro_thread/http/message.h>

#include <cctype>

namespace mt::detail::http {
namespace {

constexpr ByteSet unreserved = ByteSet::alphanumerics_and("-._~");
constexpr ByteSet target_letters = ByteSet::alphanumerics_and("-._~!$&'()*+,;=:@/?");

void append_percent_encoded(std::string& out, char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  constexpr std::string_view digits = "0123456789ABCDEF";
  out += {'%', digits[byte >> 4U], digits[byte & 15U]};
}

bool begins_with_two_hex_digits(std::string_view text) noexcept {
  return text.size() >= 2 &&
         std::ranges::all_of(text.substr(0, 2), [](unsigned char byte) { return std::isxdigit(byte) != 0; });
}

}  // namespace

bool is_plain_target(std::string_view text) noexcept {
  if (!text.starts_with('/') || target_letters.span(text) != text.size()) return false;
  for (std::size_t dot = text.find('.'); dot != std::string_view::npos; dot = text.find('.', dot + 1)) {
    if (text[dot - 1] == '/') return false;
  }
  return true;
}

Result<std::string> encode_target(std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }))
    return bad_url("it holds a control character, such as a line break");
  text = text.substr(0, text.find('#'));
  std::string encoded;
  encoded.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (target_letters.has(text[at]) ||
        (text[at] == '%' && begins_with_two_hex_digits(text.substr(at + 1)))) {
      encoded += text[at];
    } else {
      append_percent_encoded(encoded, text[at]);
    }
  }
  return encoded;
}

Result<void> refuse_dot_segments(std::string_view target) {
  std::string path = percent_decode(cut(target, '?')).value();
  std::ranges::replace(path, '\\', '/');
  for (std::string_view rest = path; !rest.empty();) {
    std::string_view segment = cut(rest, '/');
    segment = cut(segment, ';');  // Servlet containers ignore what follows.
    if (segment == "." || segment == "..") return bad_url(R"(its path has a "." or ".." segment)");
  }
  return {};
}

void append_query(std::string& target, const HttpFields& query) {
  for (const auto& [name, value] : query) {
    const std::size_t mark = target.find('?');
    if (mark == std::string::npos || mark + 1 != target.size())
      target += mark == std::string::npos ? '?' : '&';
    target.append(mt::http::escape(name)).append("=").append(mt::http::escape(value));
  }
}

}  // namespace mt::detail::http

std::string mt::http::escape(std::string_view text) {
  std::string escaped;
  escaped.reserve(text.size());
  for (const char letter : text) {
    if (detail::http::unreserved.has(letter)) {
      escaped += letter;
    } else {
      detail::http::append_percent_encoded(escaped, letter);
    }
  }
  return escaped;
}
