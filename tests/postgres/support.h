#pragma once

#include <micro_thread/postgres/pool.h>

#include "postgres_server.h"
#include "server_test.h"

#define POSTGRES_TEST(suite, name) SERVER_TEST("initdb", suite, name)

using mt::postgres::Code;
using mt::postgres::Pool;
using mt::postgres::Row;
using servers::PostgresServer;
using testing::Not;

/// The one value that a query gives, or its failure.
template <class T = long, class Source, class... Args>
mt::Result<T> value_of(Source&& source, std::string_view sql, const Args&... args) {
  return source.query(sql, args...).and_then([](const mt::postgres::Rows& rows) { return rows.one<T>(); });
}

template <class T>
std::string sqlstate_of(const mt::Result<T>& result) {
  return result ? "ok" : mt::postgres::sqlstate(result.error());
}

/// Looks at the server's other sessions.
class Onlooker {
 public:
  explicit Onlooker(const PostgresServer& server) : pool_({.url = server.address(), .max_connections = 1}) {}

  [[nodiscard]] long sessions(std::string_view state = "%") const {
    return value_of(pool_,
                    "select count(*) from pg_stat_activity where backend_type = 'client backend' and pid <> "
                    "pg_backend_pid() and state like $1",
                    state)
        .value();
  }

 private:
  Pool pool_;
};

inline std::string hosts_url(const mt::Endpoint& first, const mt::Endpoint& second,
                             std::string_view more = "") {
  return fmt::format("postgresql://test@{},{}/postgres?sslmode=disable&gssencmode=disable{}", first, second,
                     more);
}
