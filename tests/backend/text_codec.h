#pragma once

// The tests' protocol. A frame is a line: an id, the microseconds left or zero, and a body.

#include <micro_thread/client/codec.h>

#include <charconv>

namespace text {

constexpr std::size_t field_width = 8;  // Hexadecimal digits, and a space after them.
constexpr std::size_t timeout_offset = field_width + 1;
constexpr std::size_t body_offset = 2 * timeout_offset;

inline std::string frame(std::string_view body, std::uint64_t id = 0, std::uint64_t microseconds = 0) {
  return fmt::format("{:08x} {:08x} {}\n", id, microseconds, body);
}

inline std::string body(std::string_view frame) {
  return std::string(frame.substr(body_offset, frame.size() - body_offset - 1));
}

inline std::optional<std::uint64_t> read_field(std::string_view frame, std::size_t offset) {
  if (frame.size() <= body_offset) return {};
  std::uint64_t value = 0;
  const char* end = frame.data() + offset + field_width;
  if (std::from_chars(frame.data() + offset, end, value, 16).ptr != end) return {};
  return value;
}

inline void write_field(mt::Buffer& frame, std::size_t offset, std::uint64_t value) {
  fmt::format_to(frame.data() + offset, "{:08x}", value & UINT32_MAX);
}

inline std::optional<std::uint64_t> id(std::string_view frame) { return read_field(frame, 0); }

inline std::optional<mt::Duration> timeout(std::string_view frame) {
  const std::uint64_t microseconds = read_field(frame, timeout_offset).value_or(0);
  if (microseconds == 0) return {};
  return std::chrono::microseconds(microseconds);
}

inline mt::Codec by_order() {
  return {.framing = mt::framing::line(),
          .read_timeout = timeout,
          .write_timeout = [](mt::Buffer& request, mt::Duration left) {
            const auto microseconds = std::chrono::ceil<std::chrono::microseconds>(left).count();
            write_field(request, timeout_offset, static_cast<std::uint64_t>(microseconds));
          }};
}

inline mt::Codec by_id(unsigned id_bits = 32) {
  mt::Codec codec = by_order();
  codec.read_id = id;
  codec.write_id = [](mt::Buffer& frame, std::uint64_t number) { write_field(frame, 0, number); };
  codec.id_bits = id_bits;
  return codec;
}

inline mt::Codec datagrams(unsigned id_bits = 32) {
  mt::Codec codec = by_id(id_bits);
  codec.framing.reset();
  return codec;
}

}  // namespace text
