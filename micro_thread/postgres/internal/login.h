#pragma once

// A connection string, taken apart so that the client can look up and try its hosts by itself: libpq would
// block in a lookup, and wait for ever on a silent host.

#include <micro_thread/postgres/pool_options.h>

#include <map>

namespace mt::detail::postgres {

using mt::postgres::PoolOptions;
using Keywords = std::map<std::string, std::string>;

struct Host {
  std::string name;     ///< A folder for a Unix socket, or empty for libpq's default one.
  std::string address;  ///< What `mt::resolve` takes. Empty for the default Unix socket.
  std::uint16_t port;
};

struct Login {
  /// All that libpq needs to reach `host` at `address`, and accept it if it has `role`.
  [[nodiscard]] Keywords keywords_for(const Host& host, const Endpoint& address,
                                      const std::string& role) const;

  Keywords keywords;
  std::vector<Host> hosts;
  /// Values of `target_session_attrs`, each of which is tried on all hosts before the next.
  std::vector<std::string> roles;
  std::optional<Duration> connect_timeout;
  bool has_sslmode = false;
};

/// Also reads libpq's environment variables and service file. No error quotes any of the string.
[[nodiscard]] Result<Login> read_login(const PoolOptions& options);

/// For one of the call policy's addresses.
[[nodiscard]] Result<Host> host_at(const Endpoint& address, const std::string& name);

/// What libpq's connect functions take. It points into the keywords.
struct KeywordArrays {
  explicit KeywordArrays(const Keywords& keywords);

  std::vector<const char*> names;
  std::vector<const char*> values;
};

}  // namespace mt::detail::postgres
