#include <micro_thread/trace/internal/otlp.h>

#include <micro_thread/base/detail/unix_offset.h>
#include <micro_thread/diag/internal/text.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

namespace mt::detail::trace {
namespace {

/// One message in protobuf's wire format. Each call adds the field of that number.
class Fields {
 public:
  Fields& number(unsigned field, std::uint64_t value) { return varint(field << 3U).varint(value); }
  Fields& fixed(unsigned field, std::uint64_t value) {
    varint((field << 3U) | 1U);
    for (unsigned shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(value >> shift);
    return *this;
  }
  Fields& raw(unsigned field, std::string_view value) {
    varint((field << 3U) | 2U).varint(value.size()).bytes += value;
    return *this;
  }
  /// A collector refuses the whole batch for one string that is not UTF-8.
  Fields& text(unsigned field, std::string_view value) {
    const bool is_ascii = std::ranges::all_of(value, [](unsigned char byte) { return byte < 0x80; });
    return is_ascii ? raw(field, value) : raw(field, valid_utf8(value));
  }
  Fields& id(unsigned field, std::initializer_list<std::uint64_t> words) {
    varint((field << 3U) | 2U).varint(8 * words.size());
    for (const std::uint64_t word : words) {
      for (unsigned shift = 64; shift != 0; shift -= 8) bytes += static_cast<char>(word >> (shift - 8));
    }
    return *this;
  }
  /// A KeyValue.
  Fields& attribute(unsigned field, std::string_view key, const SpanRecord::Value& value) {
    Fields any;
    if (const auto* string = std::get_if<std::string>(&value)) any.text(1, *string);
    if (const auto* truth = std::get_if<bool>(&value)) any.number(2, *truth ? 1 : 0);
    if (const auto* whole = std::get_if<std::int64_t>(&value))
      any.number(3, static_cast<std::uint64_t>(*whole));
    if (const auto* real = std::get_if<double>(&value)) any.fixed(4, std::bit_cast<std::uint64_t>(*real));
    return raw(field, Fields().text(1, key).raw(2, any.bytes).bytes);
  }

  std::string bytes;

 private:
  Fields& varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
    bytes += static_cast<char>(value);
    return *this;
  }
};

}  // namespace

std::string encode_span(const SpanRecord& span) {
  constexpr unsigned error_status = 2;
  const TimePoint end = now();
  const auto unix_time = [offset = UnixOffset::current()](TimePoint time) {
    return static_cast<std::uint64_t>((time.time_since_epoch() + offset).count());
  };
  Fields fields;
  fields.id(1, {span.ids.trace_high, span.ids.trace_low}).id(2, {span.ids.span});
  if (!span.tracestate.empty()) fields.text(3, span.tracestate);
  if (span.parent != 0) fields.id(4, {span.parent});
  fields.text(5, span.name).number(6, static_cast<std::uint64_t>(span.kind));
  fields.fixed(7, unix_time(span.start)).fixed(8, unix_time(end));
  for (const auto& [key, value] : span.attributes) fields.attribute(9, key, value);
  if (span.dropped_attributes != 0) fields.number(10, span.dropped_attributes);
  if (span.failure) fields.raw(15, Fields().text(2, *span.failure).number(3, error_status).bytes);
  return std::move(Fields().raw(2, fields.bytes).bytes);
}

std::string encode_request(const HttpFields& resource, std::string_view spans) {
  Fields attributes;
  for (const auto& [key, value] : resource) attributes.attribute(1, key, value);
  attributes.attribute(1, "process.pid", std::int64_t{::getpid()});
  Fields scope_spans;
  scope_spans.raw(1, Fields().text(1, "micro_thread").bytes).bytes += spans;
  return std::move(Fields().raw(1, Fields().raw(1, attributes.bytes).raw(2, scope_spans.bytes).bytes).bytes);
}

}  // namespace mt::detail::trace
