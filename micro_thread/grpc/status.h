#pragma once

#include <micro_thread/base/result.h>

namespace mt::grpc {

/// gRPC's status codes.
enum class Code : std::uint8_t {
  ok,
  cancelled,
  unknown,
  invalid_argument,
  deadline_exceeded,
  not_found,
  already_exists,
  permission_denied,
  resource_exhausted,
  failed_precondition,
  aborted,
  out_of_range,
  unimplemented,
  internal,
  unavailable,
  data_loss,
  unauthenticated,
};

/// Such as "NOT_FOUND".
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
