#pragma once

// Distributed traces. The current span is part of the RequestContext, so it follows a request wherever that
// does.

#include <micro_thread/sync/request_context.h>

#include <concepts>
#include <memory>
#include <string>

namespace mt {
namespace detail {
struct SpanRecord;
}

/// A named part of a trace, from its making to its end. Spans and calls that begin meanwhile, in this
/// micro-thread and in its joined children, are its children. Outside any trace it begins one. It is recorded
/// only if the trace is sampled and a SpanExporter runs. Keep it on the stack, and use it from one thread.
class [[nodiscard]] Span {
 public:
  explicit Span(std::string_view name);
  /// Continues the trace that `current_traceparent` named elsewhere, for work that came by a queue or by a
  /// protocol of your own. If the text is malformed, it begins a new trace.
  Span(std::string_view name, std::string_view traceparent);
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  /// If an exception ends it, it has failed.
  ~Span();

  /// Sets an attribute. Bytes that are not UTF-8 are exported as U+FFFD.
  void set(std::string_view key, std::string_view value) const;
  void set(std::string_view key, double value) const;
  template <std::integral Number>
  void set(std::string_view key, Number value) const {
    set_number(key, static_cast<std::int64_t>(value), std::same_as<Number, bool>);
  }

  /// Marks it as failed. Of an Error, only the step and the code are kept, as a peer's message may hold a
  /// secret.
  void fail(std::string_view description) const;
  void fail(const Error& error) const;

  /// If not, `set` and `fail` do nothing, so a costly value need not be made.
  [[nodiscard]] bool is_recording() const noexcept { return record_ != nullptr; }

 private:
  [[nodiscard]] RequestContext begin(std::string_view name, RequestContext context);
  void set_number(std::string_view key, std::int64_t value, bool is_bool) const;

  std::unique_ptr<detail::SpanRecord> record_;
  int exceptions_ = std::uncaught_exceptions();
  RequestScope scope_;
};

/// W3C's text for the current span, such as `00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01`. It is
/// empty outside any trace.
[[nodiscard]] std::string current_traceparent();

/// The 32 hex digits that name the current trace; empty outside any.
[[nodiscard]] std::string current_trace_id();

}  // namespace mt
