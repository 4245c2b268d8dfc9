#pragma once

#include <micro_thread/client/backend_options.h>
#include <micro_thread/client/detail/option_keys.h>

namespace mt::redis {

/// The options of a Redis client.
struct ClientOptions {
  /// `redis://[[user]:password@]host[:port][/database]`, or `rediss://` for TLS. It may be empty if `backend`
  /// has addresses or a resolver. If both are given, those replace its host and port.
  std::string url{};
  /// Unless it is empty, it replaces the URL's user.
  std::string user{};
  /// Unless it is empty, it replaces the URL's password.
  std::string password{};
  /// Unless it is 0, it replaces the URL's database.
  std::size_t database = 0;
  /// The addresses are some nodes of a Redis Cluster, which tell of the others.
  bool cluster = false;

  /// The deadline of each call that is given none; the caller's own deadline can still be earlier. Zero
  /// leaves it to the caller's deadline, or is 30 s if there is none. It does not cut a blocking command
  /// short.
  Duration timeout{};
  /// The memory that one reply may take, once it is parsed.
  std::size_t max_response = std::size_t{128} << 20U;

  /// The most connections to one server for blocking commands and WATCH, which each need their own, and as
  /// many for subscriptions. Further callers wait, inside their deadlines.
  std::size_t max_dedicated = 64;
  /// Such a connection closes once it has not been used for this long.
  Duration idle_timeout = std::chrono::seconds(60);

  /// More addresses, TLS settings, and the call policy.
  BackendOptions backend{};
};

}  // namespace mt::redis

template <>
mt::detail::OptionKeys mt::detail::option_keys(mt::redis::ClientOptions& options);
