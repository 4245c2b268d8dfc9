#pragma once

#include <micro_thread/base/detail/shared_bytes.h>

namespace mt::detail {

/// A place in a distributed trace, as W3C's `traceparent` gives it. All is zero outside any.
struct SpanIds {
  static constexpr std::uint8_t sampled = 1;
  static constexpr std::uint8_t random_trace_id = 2;

  std::uint64_t trace_high = 0;
  std::uint64_t trace_low = 0;
  std::uint64_t span = 0;
  std::uint8_t flags = 0;

  [[nodiscard]] bool is_sampled() const noexcept { return (flags & sampled) != 0; }
  bool operator==(const SpanIds&) const = default;
};

/// What a RequestContext holds, for the layers below it and for carrying it to another process.
struct RequestData {
  std::uint64_t id = 0;
  /// For each value: the lengths of its name and of itself, as two 16-bit numbers, and then both.
  SharedBytes values{};
  SpanIds trace{};

  [[nodiscard]] bool empty() const noexcept { return id == 0 && values.empty() && trace.span == 0; }
  [[nodiscard]] bool is(const RequestData& other) const noexcept {
    return id == other.id && values.is(other.values) && trace == other.trace;
  }
};

}  // namespace mt::detail
