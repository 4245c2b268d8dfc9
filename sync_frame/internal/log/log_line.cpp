#include <sync_frame/internal/log/log_line.h>

#include <nlohmann/json.hpp>

namespace mt::detail::frame {
namespace {

constexpr std::size_t longest_message = 3000;
constexpr std::size_t longest_key = 64;
constexpr std::size_t longest_payload = 4020;  // A pipe keeps writes of up to 4,096 bytes in one piece.
constexpr std::size_t room_for_fields = 1000;  // That a long message leaves them.
constexpr std::size_t shortest_room = 32;

/// `text` in quotes, cut so that it takes at most `room` bytes with its escapes.
std::string in_quotes(bool json, std::string_view text, std::size_t room) {
  for (std::size_t kept = std::min(longest_message, room);; kept = kept * 3 / 4) {
    const std::string part = fmt::format("{}{}", text.substr(0, kept), text.size() > kept ? " [cut]" : "");
    std::string escaped =
        json ? nlohmann::json(part).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)
             : fmt::format("{:?}", part);
    if (escaped.size() <= room || kept == 0) return escaped;
  }
}

/// One that needs no quotes, and cannot pass for one of the line's own.
std::string plain_key(std::string_view key) {
  constexpr std::array<std::string_view, 9> own{"",         "time",    "level",   "worker",    "request",
                                                "trace_id", "span_id", "message", "cut_fields"};
  std::string plain(key.substr(0, longest_key));
  const auto is_odd = [](unsigned char letter) {
    return letter > '~' || (std::isalnum(letter) == 0 && letter != '.' && letter != '-');
  };
  std::ranges::replace_if(plain, is_odd, '_');
  return std::ranges::find(own, plain) != own.end() ? '_' + plain : plain;
}

std::string pair_text(bool json, std::string_view key, std::string_view value) {
  return json ? fmt::format(R"("{}":{})", key, value) : fmt::format("{}={}", key, value);
}

}  // namespace

std::string log_payload(bool json, const LogSource& source, std::string_view message,
                        std::span<const log::Field> fields) {
  const char gap = json ? ',' : ' ';
  const char* quote = json ? "\"" : "";
  std::string line;
  if (source.worker) line += pair_text(json, "worker", fmt::to_string(*source.worker)) + gap;
  if (source.request) line += pair_text(json, "request", fmt::to_string(*source.request)) + gap;
  if (const SpanIds& ids = source.trace; ids.span != 0) {
    line += pair_text(json, "trace_id",
                      fmt::format("{0}{1:016x}{2:016x}{0}", quote, ids.trace_high, ids.trace_low)) +
            gap;
    line += pair_text(json, "span_id", fmt::format("{0}{1:016x}{0}", quote, ids.span)) + gap;
  }
  if (json) line += R"("message":)";
  line += in_quotes(json, message, longest_payload - line.size() - (fields.empty() ? 0 : room_for_fields));

  for (std::size_t done = 0; done < fields.size(); ++done) {
    const std::string key = plain_key(fields[done].key());
    const std::size_t taken = line.size() + key.size() + 4 + shortest_room;  // The last is for `cut_fields`.
    const std::size_t room = longest_payload - std::min(taken, longest_payload);
    if (room < shortest_room)
      return line + gap + pair_text(json, "cut_fields", fmt::to_string(fields.size() - done));
    const log::Field::Value value = fields[done].value();
    // A long value leaves half of the room to those after it.
    const std::size_t share = done + 1 == fields.size() ? room : std::max(room / 2, shortest_room);
    const bool is_bare = value.is_number && value.text.size() <= share;
    line += gap + pair_text(json, key, is_bare ? value.text : in_quotes(json, value.text, share));
  }
  return line;
}

}  // namespace mt::detail::frame
