#include <micro_thread/postgres/pool_options.h>

template <>
mt::detail::OptionKeys mt::detail::option_keys(mt::postgres::PoolOptions& options) {
  using enum OptionKey::Kind;
  return {
      &options.backend,
      {{"url", &options.url, "libpq's connection string, as a URL or as keywords", connection_string},
       {"password", &options.password, "Replaces the URL's", secret},
       {"max_connections", &options.max_connections, "To one server, over all workers", shared_count},
       {"max_waiters", &options.max_waiters, "Callers that may wait for a connection, a worker"},
       {"idle_timeout", &options.idle_timeout, "Until an idle connection is closed"},
       {"max_age", &options.max_age, "An older connection is not used again"},
       {"timeout", &options.timeout, "For each statement; 0 is the caller's deadline, or else 30s"},
       {"max_response", &options.max_response, "The memory of one result", size},
       {"statement_cache", &options.statement_cache, "Prepared statements on one connection; 0 is none"}}};
}
