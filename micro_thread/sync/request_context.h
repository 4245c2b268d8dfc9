#pragma once

#include <micro_thread/base/detail/request_data.h>
#include <micro_thread/base/result.h>

#include <optional>
#include <string_view>

namespace mt {
namespace detail {
struct RequestContextAccess;
}

/// What identifies a request wherever it goes: an id, its place in a trace, and named values, such as a
/// tenant. It is immutable and cheap to copy, and any thread may use it.
///
/// The current one follows the request into joined children, `offload`, `SchedulerThreads::run_on` and calls
/// to mailboxes. Detached micro-threads, timers and plain sends do not take it along.
class RequestContext {
 public:
  /// The bound on all names and values together. Each pair counts 4 bytes more.
  static constexpr std::size_t max_bytes = std::size_t{16} * 1024;

  /// No id and no values.
  constexpr RequestContext() noexcept = default;

  /// That of the calling micro-thread or plain thread; empty outside any RequestScope.
  [[nodiscard]] static RequestContext current() noexcept;

  /// Zero means none.
  [[nodiscard]] std::uint64_t id() const noexcept { return data_.id; }
  /// The view is valid while any copy of this context lives, such as the one in a RequestScope.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const noexcept;

  /// A copy with another id. It allocates nothing.
  [[nodiscard]] RequestContext with_id(std::uint64_t id) const noexcept {
    RequestContext copy = *this;
    copy.data_.id = id;
    return copy;
  }
  /// A copy in which `name` has `value`. Past `max_bytes` it fails with `Errc::too_large`.
  [[nodiscard]] Result<RequestContext> with(std::string_view name, std::string_view value) const;

 private:
  friend struct detail::RequestContextAccess;

  detail::RequestData data_;
};

/// Makes `context` the current one of this micro-thread or plain thread while it lives. A joined child keeps
/// the one that was current at its spawn. Keep it on the stack.
class [[nodiscard]] RequestScope {
 public:
  explicit RequestScope(const RequestContext& context);
  RequestScope(const RequestScope&) = delete;
  RequestScope& operator=(const RequestScope&) = delete;
  ~RequestScope() {
    if (place_ != Place::none) restore();
  }

 private:
  enum class Place : std::uint8_t { none, micro_thread, plain_thread };

  void restore() noexcept;

  detail::RequestData data_;  // A micro-thread's outer context, or a plain thread's current one.
  const detail::RequestData* outer_on_thread_ = nullptr;
  Place place_ = Place::none;
};

namespace detail {

struct RequestContextAccess {
  static const RequestData& data(const RequestContext& context) noexcept { return context.data_; }
  static RequestData& edit(RequestContext& context) noexcept { return context.data_; }
  static RequestContext make(RequestData data) noexcept {
    RequestContext context;
    context.data_ = std::move(data);
    return context;
  }
};

}  // namespace detail
}  // namespace mt
