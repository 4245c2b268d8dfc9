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
enum class Code : int {    // NOLINT(performance-enum-size): it holds any SQLSTATE.
  null = -1,               ///< The value is NULL, and the type that was asked for is no `std::optional`.
  mismatch = -2,           ///< The value does not fit the type that was asked for.
  no_such_column = -3,     ///< Or the row has another number of columns than was asked for.
  no_rows = -4,            ///< `Rows::one` found no row.
  too_many_rows = -5,      ///< `Rows::one` found several.
  connection_failed = -6,  ///< It could not be made, or it broke. libpq's words are the peer's message.

  /// A NULL was written to a NOT NULL column.
  not_null_violation = detail::postgres::sqlstate_value("23502"),
  /// A foreign key would point at no row.
  foreign_key_violation = detail::postgres::sqlstate_value("23503"),
  /// A row with that key exists.
  unique_violation = detail::postgres::sqlstate_value("23505"),
  /// A CHECK constraint failed.
  check_violation = detail::postgres::sqlstate_value("23514"),
  /// A write met a read-only transaction or server.
  read_only = detail::postgres::sqlstate_value("25006"),
  /// An earlier statement of the transaction has failed.
  failed_transaction = detail::postgres::sqlstate_value("25P02"),
  /// A concurrent transaction won. Run yours again.
  serialization_failure = detail::postgres::sqlstate_value("40001"),
  /// The server ended this transaction to break a deadlock.
  deadlock = detail::postgres::sqlstate_value("40P01"),
  /// The server has no room for another client.
  too_many_connections = detail::postgres::sqlstate_value("53300"),
};

/// The category of `postgres::Code`.
const std::error_category& error_category() noexcept;

/// Lets a Code convert to a `std::error_code`.
inline std::error_code make_error_code(Code code) noexcept {
  return {static_cast<int>(code), error_category()};
}

/// The error's SQLSTATE, such as "23505". Empty if the server did not send the error.
[[nodiscard]] std::string sqlstate(const Error& error);

}  // namespace mt::postgres

template <>
struct std::is_error_code_enum<mt::postgres::Code> : std::true_type {};
