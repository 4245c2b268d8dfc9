#pragma once

#include <micro_thread/base/result.h>

namespace mt::detail::postgres {

/// A SQLSTATE, read as a number in base 36.
constexpr int sqlstate_value(std::string_view state) noexcept {
  int value = 0;
  for (const char digit : state) value = 36 * value + (digit <= '9' ? digit - '0' : digit - 'A' + 10);
  return value;
}

}  // namespace mt::detail::postgres

namespace mt::postgres {

/// The client's own failures, and the SQLSTATEs that programs most often act on. The server's own words are
/// in `Error::peer_message()`.
enum class Code : int {  // NOLINT(performance-enum-size): it holds any SQLSTATE.
  null = -1,             ///< The value is NULL, and the type that was asked for is no `std::optional`.
  mismatch = -2,         ///< The value does not fit the type that was asked for.
  no_such_column = -3,   ///< Or the row has another number of columns than was asked for.
  no_rows = -4,
  too_many_rows = -5,
  connection_failed = -6,  ///< It could not be made, or it broke. libpq's words are the peer's message.

  not_null_violation = detail::postgres::sqlstate_value("23502"),
  foreign_key_violation = detail::postgres::sqlstate_value("23503"),
  unique_violation = detail::postgres::sqlstate_value("23505"),
  check_violation = detail::postgres::sqlstate_value("23514"),
  read_only = detail::postgres::sqlstate_value("25006"),
  failed_transaction = detail::postgres::sqlstate_value("25P02"),
  serialization_failure = detail::postgres::sqlstate_value("40001"),
  deadlock = detail::postgres::sqlstate_value("40P01"),
  too_many_connections = detail::postgres::sqlstate_value("53300"),
};

const std::error_category& error_category() noexcept;

inline std::error_code make_error_code(Code code) noexcept {
  return {static_cast<int>(code), error_category()};
}

/// Such as "23505". Empty if the server did not send the error.
[[nodiscard]] std::string sqlstate(const Error& error);

}  // namespace mt::postgres

template <>
struct std::is_error_code_enum<mt::postgres::Code> : std::true_type {};

namespace mt::postgres {

/// So that `result.failed_with(Code::unique_violation)` works.
[[nodiscard]] inline bool operator==(const Error& error, Code code) noexcept { return error.code() == code; }

}  // namespace mt::postgres
