#pragma once

#include <sync_frame/internal/http/response.h>
#include <sync_frame/internal/serve/protocol.h>

namespace mt::detail::frame {

struct HttpExchange final : Exchange {
  HttpRequest request;
  ResponseForm form;
  bool head_sent = false;
};

/// Gives HttpExchanges. It answers malformed and oversized requests by itself.
[[nodiscard]] std::unique_ptr<Parser> http_parser(std::size_t body_limit);

[[nodiscard]] std::string_view reason_phrase(int status) noexcept;

}  // namespace mt::detail::frame
