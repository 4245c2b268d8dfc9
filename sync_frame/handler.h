#pragma once

#include <sync_frame/request.h>
#include <sync_frame/shared_function.h>

#include <string>

namespace mt {

/// The handler of a framed protocol: a function that takes a `Request&` and returns the reply's bytes.
using Handler = ReplyFunction<Request&>;

/// The options of `App::serve`, `serve_http` and `serve_connections`.
struct ServeOptions {
  /// Which addresses to serve: "main" has those of `--listen`, and any other name those of
  /// `--listeners.NAME`. One stream server and one datagram server may share a name.
  std::string listener = "main";
};

/// For `serve_tcp` and `serve_udp`.
struct FramedOptions {
  std::string listener = "main";  ///< As in ServeOptions.
  /// False sends a connection's replies as they finish, for a protocol that has request ids.
  bool ordered = true;
  /// Makes the reply to a request that is shed, or whose handler fails or throws. It must not park. Without
  /// one, such a request gets no reply; an ordered connection is then closed after the earlier replies, as
  /// its client would take the next reply for this one's. The connection also closes if the handler replies
  /// and then fails.
  std::function<Buffer(const Request& request, const Error& why)> refusal{};
};

}  // namespace mt
