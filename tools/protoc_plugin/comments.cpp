#include "comments.h"

#include <fmt/format.h>

#include <algorithm>

namespace mt::protoc {

std::string to_comment(std::string_view text, std::string_view indent) {
  const std::size_t first = text.find_first_not_of(" \t\r\n*");  // A `/**` leaves a star.
  if (first == std::string_view::npos) return {};
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1).substr(first);
  std::string comment;
  while (!text.empty()) {
    std::string line(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    // A compiler takes a lone carriage return for the end of the line.
    std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' '; }, ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    if (line.starts_with(' ')) line.erase(0, 1);
    if (line.ends_with('\\') || line.ends_with("?\?/")) line += " .";  // Either would join the next line on.
    comment += fmt::format("{}///{}{}\n", indent, line.empty() ? "" : " ", line);
  }
  return comment;
}

}  // namespace mt::protoc
