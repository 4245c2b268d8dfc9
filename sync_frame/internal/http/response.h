#pragma once

// What the frame adds to a response, and its bytes in HTTP/1.1.

#include <micro_thread/base/buffer.h>
#include <sync_frame/internal/http/status.h>

namespace mt::detail::frame {

/// What the request, and the connection's fate, decide about a response's form.
struct ResponseForm {
  bool head_only = false;
  bool http_1_0 = false;
  bool closes = false;

  [[nodiscard]] bool has_body(const HttpResponse& response) const noexcept {
    return !head_only && response.status != 204 && response.status != 205 && response.status != 304;
  }
  [[nodiscard]] bool is_chunked(const HttpResponse& response) const noexcept {
    return response.stream && !response.stream_size && !http_1_0;
  }
};

/// With no type, a browser could take a client's text, echoed back, for a page.
inline constexpr std::string_view default_content_type = "text/plain; charset=utf-8";

/// Valid until the next call.
[[nodiscard]] std::string_view date_now();
[[nodiscard]] bool is_set_by_the_frame(std::string_view name) noexcept;
/// None if only the body's end will tell.
[[nodiscard]] std::optional<std::uint64_t> length_to_state(const HttpResponse& response,
                                                           const ResponseForm& form) noexcept;

/// Both fail for what HTTP cannot carry.
[[nodiscard]] Result<void> check_status(int status) noexcept;
[[nodiscard]] Result<void> check_header(std::string_view name, std::string_view value) noexcept;

/// Whether the connection must close after it: it says so, or only the close can end its body.
[[nodiscard]] bool needs_close(const HttpResponse& response, const ResponseForm& form) noexcept;

/// The head, and the body unless it is streamed. It fails for what HTTP cannot carry.
[[nodiscard]] Result<Buffer> serialize(const HttpResponse& response, const ResponseForm& form);

/// One chunk of a streamed body. An empty one ends it.
[[nodiscard]] Buffer serialize_chunk(std::string_view piece);

}  // namespace mt::detail::frame
