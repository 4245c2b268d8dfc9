#include <micro_thread/grpc/detail/headers.h>

#include <micro_thread/http/detail/byte_set.h>
#include <micro_thread/http/detail/http2/fields.h>
#include <micro_thread/http/detail/text.h>

#include <boost/beast/core/detail/base64.hpp>
#include <charconv>

namespace mt::detail::grpc {
namespace {

using namespace std::chrono_literals;
namespace base64 = boost::beast::detail::base64;

struct TimeUnit {
  char letter;
  Duration length;
};
constexpr std::array<TimeUnit, 6> time_units{
    {{'n', 1ns}, {'u', 1us}, {'m', 1ms}, {'S', 1s}, {'M', 1min}, {'H', 1h}}};
constexpr std::size_t timeout_digits = 8;
constexpr std::int64_t timeout_bound = 100'000'000;

constexpr http::ByteSet printable_ascii = http::ByteSet().with(' ', '~');

bool is_binary(std::string_view name) noexcept { return name.ends_with("-bin"); }

/// `name` is in lower case.
bool is_reserved(std::string_view name) noexcept {
  if (name.starts_with("grpc-")) return name != "grpc-trace-bin" && name != "grpc-tags-bin";
  return name.starts_with(':') || name == "content-type" || name == "content-length" || name == "host" ||
         http2::is_connection_field(name);
}

}  // namespace

bool is_grpc_type(std::string_view content_type) noexcept {
  if (content_type == "application/grpc") return true;
  const std::string_view type = http::media_type(content_type);
  return http::equal_in_any_case(type, "application/grpc") ||
         http::equal_in_any_case(type, "application/grpc+proto");
}

std::optional<Duration> parse_timeout(std::string_view text) noexcept {
  if (text.size() < 2 || text.size() > timeout_digits + 1) return std::nullopt;
  const auto* unit = std::ranges::find(time_units, text.back(), &TimeUnit::letter);
  std::uint32_t count = 0;
  if (unit == time_units.end() || std::from_chars(text.begin(), &text.back(), count).ptr != &text.back())
    return std::nullopt;
  std::int64_t nanoseconds = 0;
  return __builtin_mul_overflow(unit->length.count(), count, &nanoseconds) ? Duration::max()
                                                                           : Duration(nanoseconds);
}

std::string_view format_timeout(Duration timeout, std::array<char, 9>& room) noexcept {
  const TimeUnit* unit = time_units.begin();
  // Hours always fit, as a Duration has fewer than three million.
  while (unit != &time_units.back() && timeout > unit->length * (timeout_bound - 1)) ++unit;
  const std::int64_t count = timeout > 0ns ? ((timeout - 1ns) / unit->length) + 1 : 0;
  char* end = std::to_chars(room.begin(), room.begin() + timeout_digits, count).ptr;
  *end = unit->letter;
  return {room.begin(), end + 1};
}

Code parse_code(std::string_view text) noexcept {
  unsigned number = UINT_MAX;
  const bool is_whole = std::from_chars(text.begin(), text.end(), number).ptr == text.end();
  return is_whole && number <= static_cast<unsigned>(Code::unauthenticated) ? static_cast<Code>(number)
                                                                            : Code::unknown;
}

std::string_view format_code(Code code) noexcept {
  static constexpr std::array<std::string_view, 17> numbers{"0", "1",  "2",  "3",  "4",  "5",  "6",  "7", "8",
                                                            "9", "10", "11", "12", "13", "14", "15", "16"};
  return numbers[static_cast<std::size_t>(code)];
}

std::string encode_message_text(std::string_view text) {
  constexpr std::size_t longest = 3000;
  std::string encoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const bool continues_a_letter = (byte & 0xc0U) == 0x80U;
    if (encoded.size() >= longest - (continues_a_letter ? 6 : 15)) return encoded + "...";
    // HTTP/2 allows no space at either end of a value.
    const bool is_outer_space = byte == ' ' && (at == 0 || at + 1 == text.size());
    if (printable_ascii.has(text[at]) && byte != '%' && !is_outer_space) {
      encoded += text[at];
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

std::string decode_message_text(std::string_view text) {
  return http::percent_decode(text).value_or(std::string(text));
}

Result<void> encode_metadata(std::string_view name, std::string_view value, HttpFields& fields) {
  static constexpr http::ByteSet name_letters = http::ByteSet::alphanumerics_and("-_.");
  const auto refuse = [name](const char* reason) {
    return status_error(Code::internal, "send metadata").with_peer(name).with_reason(reason);
  };
  // It is not shown, as "Bearer token" in a name's place is a secret.
  if (name.empty() || name_letters.span(name) != name.size())
    return refuse("a name has only letters, digits and -_.").with_peer({});
  std::string lowered(name);
  std::ranges::transform(lowered, lowered.begin(), http::to_lower);
  if (is_reserved(lowered)) return refuse("the name is gRPC's own");
  if (is_binary(lowered)) {
    fields.emplace_back(std::move(lowered), to_base64(value));
  } else if (printable_ascii.span(value) == value.size()) {
    fields.emplace_back(std::move(lowered), http::trim(value));
  } else {
    return refuse("the value is not printable ASCII, so the name must end in -bin");
  }
  return {};
}

Result<void> decode_metadata(std::string_view name, std::string_view value, Metadata& metadata) {
  if (is_reserved(name)) return {};
  if (!is_binary(name)) {
    metadata.emplace_back(name, value);
    return {};
  }
  do {  // A proxy may have joined several with commas.
    std::optional<std::string> bytes = from_base64(http::trim(http::cut(value, ',')));
    if (!bytes)
      return status_error(Code::internal, "read metadata")
          .with_reason("a value of a -bin name is not base64");
    metadata.emplace_back(name, std::move(*bytes));
  } while (!value.empty());
  return {};
}

std::string to_base64(std::string_view bytes) {
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  text.erase(text.find_last_not_of('=') + 1);
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  if (text.size() % 4 == 0) text.remove_suffix(text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0);
  std::string bytes(base64::decoded_size(text.size() + 3), '\0');
  const auto [written, read] = base64::decode(bytes.data(), text.data(), text.size());
  if (read != text.size() || text.size() % 4 == 1) return std::nullopt;
  bytes.resize(written);
  return bytes;
}

}  // namespace mt::detail::grpc

std::optional<std::string_view> mt::grpc::Metadata::get(std::string_view name) const noexcept {
  return detail::http::find_field(*this, name);
}
