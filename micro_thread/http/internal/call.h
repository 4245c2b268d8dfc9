#pragma once

// One request and its outcome, apart from any version of the protocol.

#include <micro_thread/base/detail/block_cache.h>
#include <micro_thread/http/detail/body_source.h>
#include <micro_thread/http/message.h>

#include <span>

namespace mt::detail::http {

class BodyRelay;
struct Route;

/// How long waits may take: all of them together, and each by itself.
struct Timing {
  /// For a wait that begins now.
  [[nodiscard]] TimePoint next() const noexcept {
    return patience == Duration::max() ? deadline : std::min(deadline, saturating_add(now(), patience));
  }

  TimePoint deadline = TimePoint::max();
  Duration patience = Duration::max();
};

/// A request that has been checked. It borrows all its text.
struct Call {
  using Fields = std::span<const HttpFields::value_type>;
  using Stream = decltype(mt::http::Request::stream);

  std::string_view method;
  std::string_view base_path{};
  std::string_view target{};  ///< Follows `base_path`.
  Fields headers{};
  Fields default_headers{};  ///< Each is sent unless `headers` has its name.
  std::string_view body{};
  const Stream* stream = nullptr;
  std::optional<std::uint64_t> length{};  ///< Of the whole body; none if it is chunked.
  std::string_view key{};
  /// It runs `stream` from the first try that uses HTTP/2, for that one and all later ones.
  mutable std::shared_ptr<BodyRelay> relay{};
  mutable unsigned times_shed = 0;  ///< See `Mishap::Kind::shed`.

  Timing timing{};
  /// Set if the caller reads the response's body itself, after the call.
  std::optional<Timing> body_timing{};
  std::uint64_t whole_limit = 0;  ///< For a body that is held whole.
  std::uint64_t streamed_limit = UINT64_MAX;
  bool is_idempotent = false;
  bool is_duplex = false;
  bool asks_for_gzip = false;
  bool follows_redirects = false;
};

struct Answer {
  mt::http::Response response;
  std::unique_ptr<BodySource> rest;  ///< In place of the response's body, if that is still to come.
  /// Set for a redirect that is to be followed: the way by which it came.
  std::shared_ptr<const Route> redirected_by;
};

/// Whether the status says that the server is unwell, and not that the request was wrong.
[[nodiscard]] constexpr bool is_server_failure(int status) noexcept {
  return status == 500 || (status >= 502 && status <= 504);
}

}  // namespace mt::detail::http
