#include "resp.h"

#include <charconv>

namespace resp {
namespace {

constexpr std::string_view line_end = "\r\n";
constexpr std::ptrdiff_t need_more = 0;
constexpr std::ptrdiff_t malformed = -1;

/// Finds the end of one value. It keeps its place between reads, so a long array is scanned once.
class ValueScanner {
 public:
  std::ptrdiff_t operator()(std::string_view bytes) {
    for (; values_ > 0; --values_) {
      if (end_ >= bytes.size()) return need_more;
      const char type = bytes[end_];
      if (std::string_view("+-:$*").find(type) == std::string_view::npos) return malformed;
      const std::size_t line = bytes.find(line_end, std::max(end_, searched_));
      if (line == std::string_view::npos) {
        searched_ = bytes.size() - 1;  // The last byte may be the first half of the line's end.
        return need_more;
      }
      const char* digits = &bytes[end_ + 1];
      end_ = line + line_end.size();
      if (type != '$' && type != '*') continue;

      std::int32_t size = 0;
      const auto [stop, error] = std::from_chars(digits, &bytes[line], size);
      if (error != std::errc() || stop != &bytes[line] || size < -1) return malformed;
      if (type == '*') values_ += std::max(size, 0);
      if (type == '$' && size != -1) end_ += static_cast<std::size_t>(size) + line_end.size();
    }
    return static_cast<std::ptrdiff_t>(end_);
  }

 private:
  std::int64_t values_ = 1;   // Those still to come. An array adds its items.
  std::size_t end_ = 0;       // Of those that are done.
  std::size_t searched_ = 0;  // No line's end starts between `end_` and this.
};

mt::Result<void> check_reply(std::string_view /*request*/, std::string_view reply) {
  if (!reply.starts_with("-LOADING")) return {};
  return mt::Error(std::errc::resource_unavailable_try_again, "call").with_reason("Redis is still loading");
}

}  // namespace

std::string command(std::initializer_list<std::string_view> words) {
  std::string request = fmt::format("*{}\r\n", words.size());
  for (const std::string_view word : words) request += fmt::format("${}\r\n{}\r\n", word.size(), word);
  return request;
}

const mt::Framing& framing() {
  static const mt::Framing values = mt::framing::resumable(ValueScanner());
  return values;
}

mt::Codec codec() { return {.framing = framing(), .check_reply = check_reply, .probe = command({"PING"})}; }

std::optional<std::string_view> bulk_string(std::string_view reply) {
  if (!reply.starts_with('$') || !reply.ends_with(line_end)) return std::nullopt;
  reply.remove_prefix(reply.find(line_end) + line_end.size());
  if (!reply.ends_with(line_end)) return std::nullopt;
  reply.remove_suffix(line_end.size());
  return reply;
}

}  // namespace resp
