#pragma once

#include <micro_thread/client/backend_options.h>
#include <micro_thread/client/detail/option_keys.h>

namespace mt::postgres {

/// The options of a PostgreSQL pool.
struct PoolOptions {
  /// libpq's connection string: `postgresql://user:password@host/database?sslmode=verify-full`, or
  /// `host=... dbname=...`. Several hosts are tried in turn. Without an `sslmode`, a host on another machine
  /// must pass `verify-full`.
  std::string url{};
  /// Unless it is empty, it replaces the URL's.
  std::string password{};

  /// The most connections to one server. In an App, the workers share this number.
  std::size_t max_connections = 32;
  /// Callers that may wait for a connection. Further ones fail at once with `Errc::full`.
  std::size_t max_waiters = 4096;
  /// A connection closes once it has been idle this long.
  Duration idle_timeout = std::chrono::minutes(5);
  /// A connection that is older is not used again.
  Duration max_age = std::chrono::hours(1);

  /// The deadline of each statement that is given none; the caller's own deadline can still be earlier. Zero
  /// leaves it to the caller's deadline, or is 30 s if there is none.
  Duration timeout{};
  /// The memory that one result may take. With `for_each`, that is one row.
  std::size_t max_response = std::size_t{128} << 20U;
  /// The statements that one connection keeps prepared. 0 prepares none.
  std::size_t statement_cache = 128;

  /// The call policy. Its addresses, if it has any, replace the URL's hosts, and queries are balanced over
  /// them. TLS is set in the URL.
  BackendOptions backend{};
};

}  // namespace mt::postgres

template <>
mt::detail::OptionKeys mt::detail::option_keys(mt::postgres::PoolOptions& options);
