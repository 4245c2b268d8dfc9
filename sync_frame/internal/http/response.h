#pragma once

#include <micro_thread/base/buffer.h>
#include <sync_frame/http.h>

namespace mt::detail::frame {

/// What the request, and the connection's fate, decide about a response's form.
struct ResponseForm {
  bool head_only = false;
  bool http_1_0 = false;
  bool closes = false;

  [[nodiscard]] bool has_body(const HttpResponse& response) const noexcept {
    return !head_only && response.status != 204 && response.status != 304;
  }
};

/// A short plain-text response that names the status, and the cause if one is given.
[[nodiscard]] HttpResponse status_response(int status, std::string_view cause = {});

/// Whether the connection must close after it: it says so, or only the close can end its body.
[[nodiscard]] bool needs_close(const HttpResponse& response, const ResponseForm& form) noexcept;

/// The head, and the body unless it is streamed. It fails for what HTTP cannot carry.
[[nodiscard]] Result<Buffer> serialize(const HttpResponse& response, const ResponseForm& form);

/// One piece of a streamed body. An empty one ends it.
[[nodiscard]] std::string serialize_piece(std::string_view piece, const ResponseForm& form);

}  // namespace mt::detail::frame
