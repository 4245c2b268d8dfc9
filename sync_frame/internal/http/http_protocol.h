#pragma once

#include <sync_frame/http.h>
#include <sync_frame/internal/serve/protocol.h>

namespace mt::detail::frame {

[[nodiscard]] std::unique_ptr<Protocol> http_protocol(std::vector<HttpRoute> routes);

}  // namespace mt::detail::frame
