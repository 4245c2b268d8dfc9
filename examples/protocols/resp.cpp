#include "resp.h"

#include <charconv>

namespace resp {
namespace {

constexpr std::string_view line_end = "\r\n";
constexpr std::ptrdiff_t need_more = 0;
constexpr std::ptrdiff_t malformed = -1;

std::ptrdiff_t reply_length(std::string_view bytes) {
  if (std::string_view("+-:$").find(bytes.front()) == std::string_view::npos) return malformed;
  const std::size_t line = bytes.find(line_end);
  if (line == std::string_view::npos) return need_more;
  const std::ptrdiff_t header = static_cast<std::ptrdiff_t>(line) + std::ssize(line_end);
  if (bytes.front() != '$') return header;

  std::int32_t size = 0;
  const auto [stop, error] = std::from_chars(&bytes[1], &bytes[line], size);
  if (error != std::errc() || stop != &bytes[line] || size < -1) return malformed;
  return size == -1 ? header : header + size + std::ssize(line_end);
}

}  // namespace

std::string command(std::initializer_list<std::string_view> words) {
  std::string request = fmt::format("*{}\r\n", words.size());
  for (const std::string_view word : words) request += fmt::format("${}\r\n{}\r\n", word.size(), word);
  return request;
}

const mt::Framing& framing() {
  static const mt::Framing replies = mt::framing::custom(reply_length);
  return replies;
}

std::optional<std::string_view> bulk_string(std::string_view reply) {
  if (!reply.starts_with('$') || !reply.ends_with(line_end)) return std::nullopt;
  reply.remove_prefix(reply.find(line_end) + line_end.size());
  if (!reply.ends_with(line_end)) return std::nullopt;
  reply.remove_suffix(line_end.size());
  return reply;
}

}  // namespace resp
