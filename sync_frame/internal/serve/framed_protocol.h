#pragma once

#include <sync_frame/app.h>
#include <sync_frame/internal/serve/protocol.h>

namespace mt::detail::frame {

/// Requests that are plain bytes: frames of a stream or, with no framing, datagrams.
[[nodiscard]] std::unique_ptr<Protocol> framed_protocol(std::optional<Framing> framing, Handler handler,
                                                        ServeOptions options);

}  // namespace mt::detail::frame
