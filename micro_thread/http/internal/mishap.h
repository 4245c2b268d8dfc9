#pragma once

#include <micro_thread/base/error.h>

namespace mt::detail::http {

/// Why an exchange failed. Its error says whether the request may have been sent.
struct Mishap {
  enum class Kind : std::uint8_t {
    /// A kept connection was closed under it, and it is safe to send the request again on a new one.
    stale,
    /// HTTP/2 vouches that the server did nothing with it, so any request may go to another connection.
    unseen,
    connection,
    response,  ///< It is malformed or too large.
    caller,    ///< The function that streams the body failed, or would have to run again.
  };

  /// How often one call moves on after `unseen`. A server that ends each connection after so many requests
  /// may turn the same one away several times.
  static constexpr std::uint8_t most_moves = 10;

  Error error;
  Kind kind;
};

}  // namespace mt::detail::http
