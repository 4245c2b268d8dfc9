#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/error.h>

namespace mt::detail::http {

/// Why an exchange failed. Its error says whether the request may have been sent.
struct Mishap {
  enum class Kind : std::uint8_t {
    /// A kept connection was closed under it, and it is safe to send the request again on a new one.
    stale,
    /// HTTP/2 vouches that the server did nothing with it, so any request may go to another connection.
    unseen,
    /// The same, but the server keeps the connection, so it is short of room and a new one would not help.
    shed,
    connection,
    response,  ///< It is malformed or too large.
    caller,    ///< The function that streams the body failed, or would have to run again.
  };

  /// How often one call moves on after `unseen` or `shed`. A server that ends each connection after so many
  /// requests may turn the same one away several times.
  static constexpr std::uint8_t most_moves = 10;

  Error error;
  Kind kind;
  Duration pause{};  ///< After `shed`, how long the exchange waits before it returns.
};

/// Which connection a request will take.
enum class Need : std::uint8_t {
  any,
  fresh,  ///< No HTTP/1.1 connection that has been kept, and if possible no HTTP/2 one in doubt.
  first,  ///< The same, and if possible an HTTP/2 connection that is idle or new, on which it goes first.
};

/// What a call has been through, as far as that bears on its next connection.
struct Moves {
  /// False if it has had its one free repeat.
  [[nodiscard]] bool on_stale() noexcept {
    if (need != Need::any) return false;
    need = Need::fresh;
    return true;
  }
  /// A server may take so few requests on a connection that most of a crowd would be turned away every time.
  void on_unseen() noexcept {
    if (++unseen >= 3) need = Need::first;
  }

  Need need = Need::any;
  std::uint8_t unseen = 0;
};

}  // namespace mt::detail::http
