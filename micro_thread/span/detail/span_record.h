#pragma once

// Spans that are being recorded, and which of them are.

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/function_ref.h>
#include <micro_thread/sync/request_context.h>

#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace mt::detail {

struct SpanRecord {
  /// With OTLP's numbers.
  enum class Kind : std::uint8_t { internal = 1, server, client };
  using Value = std::variant<std::string, bool, std::int64_t, double>;

  /// Of a name, a key or a description.
  static constexpr std::size_t longest_text = 1024;

  void set_value(std::string_view key, Value value);
  void set(std::string_view key, std::string_view text);
  void set(std::string_view key, std::int64_t number) { set_value(key, number); }
  void fail(std::string_view type, std::string_view description = {});
  void fail(const Error& error);

  SpanIds ids;
  std::uint64_t parent = 0;
  Kind kind = Kind::internal;
  TimePoint start;
  std::string name{};
  std::string tracestate{};
  std::vector<std::pair<std::string, Value>> attributes{};
  std::uint32_t dropped_attributes = 0;
  std::optional<std::string> failure{};
};

using SpanPointer = std::unique_ptr<SpanRecord>;

/// The process's settings. Only a SpanExporter writes them.
struct Tracing {
  /// A trace's id is compared by its last 56 bits, which W3C says are random.
  static constexpr std::uint64_t all_traces = std::uint64_t{1} << 56U;

  [[nodiscard]] static bool is_on() noexcept { return sink.load(std::memory_order_relaxed) != nullptr; }

  /// Takes each span as it ends, on any thread. It never parks. With none, no trace begins or changes here.
  static constinit std::atomic<void (*)(const SpanRecord&)> sink;
  static constinit std::atomic<std::uint64_t> sampled_traces;  ///< Out of `all_traces`.
  static constinit std::atomic<bool> follows_parent;           ///< In sampling, if there is one.
  static constinit std::atomic<bool> passes_trace;
  static constinit std::atomic<bool> passes_baggage;
  static constinit std::atomic<std::size_t> most_attributes;
  static constinit std::atomic<std::size_t> longest_value;
};

/// Moves `context` into a new span under its own, or at the root of a new trace. Null if that is not sampled.
[[nodiscard]] SpanPointer enter_span(RequestContext& context, SpanRecord::Kind kind) noexcept;

/// For one try of a call. Null unless `context` is being recorded.
[[nodiscard]] SpanPointer begin_client_span(
    const RequestContext& context = RequestContext::current()) noexcept;

/// The current context, with `span` as its span.
[[nodiscard]] RequestContext context_inside(const SpanRecord& span) noexcept;

/// Lets `describe` finish the span, if there is one, and exports it. For want of memory it is lost.
void end_span(SpanPointer span, FunctionRef<void(SpanRecord&)> describe) noexcept;

}  // namespace mt::detail
