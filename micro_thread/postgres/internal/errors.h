#pragma once

// libpq's failures as Errors.

#include <libpq-fe.h>
#include <micro_thread/postgres/error.h>

namespace mt::detail::postgres {

using mt::postgres::Code;

/// Empty if the result does not have it.
[[nodiscard]] std::string_view error_field(const PGresult& result, char field) noexcept;

/// A failed result, with the server's SQLSTATE and message.
[[nodiscard]] Error error_of(const PGresult& result);

/// What libpq says of a connection that has failed. With verbose errors, a refusal by the server has its
/// SQLSTATE.
[[nodiscard]] Error error_of(const PGconn& connection, const char* step) noexcept;

/// Whether a prepared statement failed before it ran, in a way that a change of the schema or of the session
/// may explain.
[[nodiscard]] bool may_be_stale(const PGresult& result) noexcept;

}  // namespace mt::detail::postgres
