#pragma once

#include <micro_thread/base/result.h>

namespace mt::grpc {

/// gRPC's status codes.
enum class Code : std::uint8_t {
  ok,                   ///< Success.
  cancelled,            ///< The caller gave up.
  unknown,              ///< No other code fits.
  invalid_argument,     ///< The request is wrong, whatever the server's state.
  deadline_exceeded,    ///< The deadline passed. The call may still have taken effect.
  not_found,            ///< What it names does not exist.
  already_exists,       ///< What it would create exists.
  permission_denied,    ///< The caller is known, and not allowed.
  resource_exhausted,   ///< A quota or a limit was reached.
  failed_precondition,  ///< The state does not allow it, so a plain retry is useless.
  aborted,              ///< It lost to a concurrent change.
  out_of_range,         ///< It reaches past the valid range.
  unimplemented,        ///< The server has no such method.
  internal,             ///< Something that must hold did not.
  unavailable,          ///< A passing fault, so a retry may succeed.
  data_loss,            ///< Data is lost or damaged.
  unauthenticated,      ///< The caller has no valid credentials.
};

/// The code's name, such as "NOT_FOUND".
[[nodiscard]] std::string_view to_string(Code code) noexcept;

/// An Error that a handler returns or throws to end its call with `code`. The client is told `message`, and
/// nothing is logged. `Code::ok` is no failure, so it gives `Code::unknown`.
[[nodiscard]] Error error(Code code, std::string_view message = {}) noexcept;

/// The status that a server sent, or else the code that stands for a failure on this side: a timeout is
/// `deadline_exceeded`, and a broken connection `unavailable`. A server's message is in `peer_message()`.
[[nodiscard]] Code code_of(const Error& error) noexcept;

/// So that `result.failed_with(Code::not_found)` works.
[[nodiscard]] inline bool operator==(const Error& error, Code code) noexcept {
  return code_of(error) == code;
}

}  // namespace mt::grpc

namespace mt::detail::grpc {

using mt::grpc::Code;

/// Whether it came from `grpc::error`, or from a server's status.
[[nodiscard]] bool is_status(const Error& error) noexcept;

/// A failure that has a code of gRPC's, in `step`.
[[nodiscard]] Error status_error(Code code, const char* step) noexcept;

}  // namespace mt::detail::grpc
