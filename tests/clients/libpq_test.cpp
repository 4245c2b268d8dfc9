#include <libpq-fe.h>

#include "overlap.h"
#include "postgres_server.h"

namespace servers {
namespace {

using Session = std::unique_ptr<PGconn, void (*)(PGconn*)>;

/// The first value, or the failure.
std::string query(const Session& session, const std::string& text) {
  const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQexec(session.get(), text.c_str()), PQclear);
  if (PQresultStatus(result.get()) != PGRES_TUPLES_OK) return PQerrorMessage(session.get());
  return PQgetvalue(result.get(), 0, 0);
}

class Libpq : public testing::Test {
 protected:
  void SetUp() override { need_program("initdb"); }
};

TEST_F(Libpq, FiftyQueriesOverlapAndADeadlineCutsOneShort) {
  mt::run([] {
    const PostgresServer server;
    std::vector<Session> sessions;
    const auto connect = [&](std::size_t) {
      sessions.emplace_back(PQconnectdb(server.address().c_str()), PQfinish);
    };
    most_at_once(50, connect);
    const auto sleep = [&](std::size_t index) {
      EXPECT_EQ(query(sessions[index], fmt::format("SELECT {}, pg_sleep(0.2)", index)),
                std::to_string(index));
    };
    EXPECT_EQ(most_at_once(50, sleep), 50);
    EXPECT_THAT(cut_short([&] { return query(sessions[0], "SELECT pg_sleep(1000)"); }),
                testing::HasSubstr("timed out"));
  });
}

}  // namespace
}  // namespace servers
