#pragma once

// W3C's Trace Context and Baggage headers. A RequestContext holds the last two as values of their own names.

#include <micro_thread/sync/request_context.h>

#include <array>

namespace mt::detail {

inline constexpr std::string_view traceparent_name = "traceparent";
inline constexpr std::string_view tracestate_name = "tracestate";
inline constexpr std::string_view baggage_name = "baggage";
/// What W3C asks every hop to pass on. Members past these sizes are left out.
inline constexpr std::size_t longest_tracestate = 512;
inline constexpr std::size_t longest_baggage = 8192;

using Traceparent = std::array<char, 55>;

/// All zero if it is malformed.
[[nodiscard]] SpanIds parse_traceparent(std::string_view text) noexcept;
[[nodiscard]] Traceparent format_traceparent(const SpanIds& ids) noexcept;

/// The leading members of a list that fit in `longest` bytes. Empty if a header could not carry them.
[[nodiscard]] std::string_view members_to_pass(std::string_view list, std::size_t longest) noexcept;

/// What one request carries on from a context, which must outlive this.
class TraceHeaders {
 public:
  /// `span` replaces the context's own, unless it is zero.
  explicit TraceHeaders(const RequestContext& context, std::uint64_t span = 0) noexcept {
    const RequestData& data = RequestContextAccess::data(context);
    if (data.trace.span != 0 || !data.values.empty()) fill(context, span);
  }
  TraceHeaders(const TraceHeaders&) = delete;
  TraceHeaders& operator=(const TraceHeaders&) = delete;
  ~TraceHeaders() = default;

  [[nodiscard]] bool has_lists() const noexcept { return !state_.empty() || !baggage_.empty(); }

  /// Visits names and values, except where the request has its own. `find` gives that, as an optional.
  template <class Find, class Visit>
  void for_each(Find find, Visit visit) const {
    if (has_parent_) {
      if (const auto own = find(traceparent_name); !own || replaces(*own)) {
        visit(traceparent_name, std::string_view(parent_.data(), parent_.size()));
        if (!state_.empty() && !find(tracestate_name)) visit(tracestate_name, state_);
      }
    }
    if (!baggage_.empty() && !find(baggage_name)) visit(baggage_name, baggage_);
  }

  /// Whether a request's own `traceparent` names the same trace, as one does that a proxy has copied. It must
  /// then be left out.
  [[nodiscard]] bool replaces(std::string_view traceparent) const noexcept {
    constexpr std::size_t version = 2;
    constexpr std::size_t trace_id = 34;  // With its dashes.
    return has_parent_ && traceparent.size() >= parent_.size() &&
           traceparent.substr(version, trace_id) == std::string_view(&parent_[version], trace_id);
  }

  /// For a peer that has no room for them.
  void drop_lists() noexcept { state_ = baggage_ = {}; }

 private:
  void fill(const RequestContext& context, std::uint64_t span) noexcept;

  bool has_parent_ = false;
  Traceparent parent_{};
  std::string_view state_;
  std::string_view baggage_;
};

}  // namespace mt::detail
