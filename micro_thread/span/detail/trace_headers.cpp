#include <micro_thread/span/detail/trace_headers.h>

#include <micro_thread/span/detail/span_record.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace mt::detail {
namespace {

// Every request of a trace, sampled or not, has its ids read and written. So eight digits are one word here.

constexpr std::uint64_t each_byte = 0x0101010101010101U;

std::uint64_t in_text_order(std::uint64_t word) noexcept {
  return std::endian::native == std::endian::little ? __builtin_bswap64(word) : word;
}

/// From a word with a digit's value in each byte.
std::uint64_t spell_digits(std::uint64_t values) noexcept {
  const std::uint64_t letters = ((values + (6 * each_byte)) >> 4U) & each_byte;
  return values + ('0' * each_byte) + (letters * ('a' - '0' - 10));
}

void write_eight_digits(std::uint32_t number, char* text) noexcept {
  std::uint64_t values = number;
  values = (values | (values << 16U)) & 0x0000ffff0000ffffU;
  values = (values | (values << 8U)) & 0x00ff00ff00ff00ffU;
  values = (values | (values << 4U)) & (0x0f * each_byte);
  const std::uint64_t word = in_text_order(spell_digits(values));
  std::memcpy(text, &word, sizeof word);
}

/// Sets bits in `flaws` unless all are lower-case hex digits.
std::uint64_t read_eight_digits(const char* text, std::uint64_t& flaws) noexcept {
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  word = in_text_order(word);
  std::uint64_t values =
      ((word & (0x0f * each_byte)) + (((word >> 6U) & each_byte) * 9)) & (0x0f * each_byte);
  flaws |= spell_digits(values) ^ word;
  values = (values | (values >> 4U)) & 0x00ff00ff00ff00ffU;
  values = (values | (values >> 8U)) & 0x0000ffff0000ffffU;
  return (values | (values >> 16U)) & 0xffffffffU;
}

void write_id(std::uint64_t id, char* text) noexcept {
  write_eight_digits(static_cast<std::uint32_t>(id >> 32U), text);
  write_eight_digits(static_cast<std::uint32_t>(id), text + 8);
}

std::uint64_t read_id(const char* text, std::uint64_t& flaws) noexcept {
  const std::uint64_t high = read_eight_digits(text, flaws);
  return (high << 32U) | read_eight_digits(text + 8, flaws);
}

// Where the fields begin. A dash comes before each.
constexpr std::size_t trace_at = 3;
constexpr std::size_t span_at = 36;
constexpr std::size_t flags_at = 53;

}  // namespace

SpanIds parse_traceparent(std::string_view text) noexcept {
  constexpr std::size_t size = std::tuple_size_v<Traceparent>;
  if (text.size() < size || text[trace_at - 1] != '-' || text[span_at - 1] != '-' ||
      text[flags_at - 1] != '-')
    return {};
  std::uint64_t flaws = 0;
  const std::array<char, 8> ends{'0', '0', '0', '0', text[0], text[1], text[flags_at], text[flags_at + 1]};
  const std::uint64_t version_and_flags = read_eight_digits(ends.data(), flaws);
  const std::uint64_t version = version_and_flags >> 8U;
  const SpanIds ids{
      read_id(&text[trace_at], flaws), read_id(&text[trace_at + 16], flaws), read_id(&text[span_at], flaws),
      static_cast<std::uint8_t>(version_and_flags & (SpanIds::sampled | SpanIds::random_trace_id))};
  const bool ends_well =
      text.size() == size || (version != 0 && text[size] == '-');  // A later one may add fields.
  const bool is_valid =
      flaws == 0 && ends_well && version != 0xff && (ids.trace_high | ids.trace_low) != 0 && ids.span != 0;
  return is_valid ? ids : SpanIds();
}

Traceparent format_traceparent(const SpanIds& ids) noexcept {
  Traceparent text;
  text[0] = text[1] = text[flags_at] = '0';
  text[trace_at - 1] = text[span_at - 1] = text[flags_at - 1] = '-';
  write_id(ids.trace_high, &text[trace_at]);
  write_id(ids.trace_low, &text[trace_at + 16]);
  write_id(ids.span, &text[span_at]);
  text.back() = static_cast<char>('0' + (ids.flags & (SpanIds::sampled | SpanIds::random_trace_id)));
  return text;
}

std::string_view members_to_pass(std::string_view list, std::size_t longest) noexcept {
  constexpr std::string_view filler = ", \t";
  if (list.size() > longest) {
    const std::size_t comma = list.rfind(',', longest);
    list = list.substr(0, comma == std::string_view::npos ? 0 : comma);
  }
  list = list.substr(0, list.find_last_not_of(filler) + 1);
  list.remove_prefix(std::min(list.size(), list.find_first_not_of(filler)));
  const auto is_printable = [](char letter) { return letter == '\t' || (letter >= ' ' && letter <= '~'); };
  return std::ranges::all_of(list, is_printable) ? list : std::string_view();
}

void TraceHeaders::fill(const RequestContext& context, std::uint64_t span) noexcept {
  const RequestData& data = RequestContextAccess::data(context);
  has_parent_ = data.trace.span != 0 && Tracing::passes_trace.load(std::memory_order_relaxed);
  if (has_parent_) {
    SpanIds ids = data.trace;
    if (span != 0) ids.span = span;
    parent_ = format_traceparent(ids);
  }
  if (data.values.empty()) return;
  state_ = members_to_pass(context.get(tracestate_name).value_or(""), longest_tracestate);
  if (Tracing::passes_baggage.load(std::memory_order_relaxed))
    baggage_ = members_to_pass(context.get(baggage_name).value_or(""), longest_baggage);
}

}  // namespace mt::detail
