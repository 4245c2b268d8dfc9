#pragma once

#include <sync_frame/app.h>
#include <sync_frame/internal/serve/protocol.h>

namespace mt::detail::frame {

/// Requests that are plain bytes: frames of a stream or, if the codec has no framing, datagrams.
[[nodiscard]] std::unique_ptr<Protocol> framed_protocol(Codec codec, Handler handler, ServeOptions options);

}  // namespace mt::detail::frame
