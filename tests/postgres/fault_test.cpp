// Deadlines, and servers that fail.

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <filesystem>

#include "support.h"

namespace {

int sockets_with_keepalive_after(int seconds) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    int idle = 0;
    socklen_t size = sizeof idle;
    ::getsockopt(std::stoi(entry.path().filename()), IPPROTO_TCP, TCP_KEEPIDLE, &idle, &size);
    if (idle == seconds) ++count;
  }
  return count;
}

}  // namespace

POSTGRES_TEST(Deadline, ItStopsTheQueryOnTheServerWhichNeverHasManyMoreThanThePool) {
  const PostgresServer server;
  const Onlooker onlooker(server);
  const Pool db({.url = server.address(), .max_connections = 8});
  long most = 0;
  {
    const SteadyLoad load(40, [&](int) {
      EXPECT_FAILS(db.query({"select pg_sleep(5)"}, 200ms), Errc::timed_out);
      return true;
    });
    const SteadyLoad looks(1, [&](int) { return (most = std::max(most, onlooker.sessions("active"))) >= 0; });
    ASSERT_COMES(metric_total("mt_backend_postgres_cancels_total") >= 40);
  }
  EXPECT_THAT(most, testing::AllOf(testing::Gt(0), testing::Le(8)));
  EXPECT_THAT(server.output(), HasSubstr("canceling statement due to user request"));
  EXPECT_COMES(onlooker.sessions("active") == 0);
  EXPECT_EQ(value_of(db, "select 1").value(), 1);
}

POSTGRES_TEST(Deadline, ACancelThatCrossesTheEndOfItsQueryHitsNoOther) {
  const PostgresServer server;
  const Pool db({.url = server.address(), .max_connections = 1});
  const auto cancels = [] { return metric_total("mt_backend_postgres_cancels_total"); };
  // The query's length homes in on the moment at which its cancel leaves.
  double seconds = 0.015;
  for (int round = 0; cancels() < 20; ++round) {
    const double before = cancels();
    std::ignore = db.query({"select pg_sleep($1)", seconds}, 5ms);
    ASSERT_EQ(value_of(db, "select $1::int from pg_sleep(0.002)", round), round);
    seconds *= cancels() > before ? 0.97 : 1.03;
    ASSERT_LT(round, 1000);
  }
}

POSTGRES_TEST(Deadline, ACancelsConnectionHasTheKeepaliveOfASession) {
  const PostgresServer server;
  const Pool db({.url = server.address(), .backend = {.connect_timeout = 60s, .user_timeout = 14s}});
  ASSERT_OK(db.query("select 1"));
  server.pause();
  EXPECT_FAILS(db.query({"select 1"}, 500ms), Errc::timed_out);
  EXPECT_TRUE(eventually([] { return sockets_with_keepalive_after(7) == 2; }));
  server.resume();
}

POSTGRES_TEST(Deadline, AProgramThatEndsAtOnceLeavesNoQueryRunning) {
  const PostgresServer server;
  const Onlooker onlooker(server);
  const Pool outlives(server.address());
  std::thread([&] {
    mt::run([&] {
      const Pool db(server.address());
      for (const Pool& pool : {db, outlives}) ASSERT_OK(pool.query("select 1"));
      for (const Pool& pool : {db, outlives})
        EXPECT_FAILS(pool.query({"select pg_sleep(100)"}, 100ms), Errc::timed_out);
    });
  }).join();
  EXPECT_COMES(onlooker.sessions() == 0);
}

POSTGRES_TEST(Pool, CallersWaitInOrderInsideTheirBoundsAndIdleConnectionsClose) {
  const PostgresServer server;
  const Pool db({.url = server.address(), .max_connections = 1, .max_waiters = 3, .idle_timeout = 200ms});
  std::optional held(db.begin().value());
  const auto unsent = db.query({"select 1"}, 10ms);
  EXPECT_FAILS(unsent, Errc::timed_out);
  EXPECT_FALSE(unsent.error().may_have_been_sent());
  std::vector<long> served;
  auto callers = start([&] {
    mt::exec_all_task(upto(3), [&](int n) { served.push_back(value_of(db, "select $1::int", n).value()); });
  });
  ASSERT_COMES(db.stats().replicas.at(0).waiting == 3);
  EXPECT_FAILS(db.query("select 1"), Errc::full);
  held.reset();
  callers.join();
  EXPECT_THAT(served, ElementsAre(0, 1, 2));
  const Onlooker onlooker(server);
  EXPECT_COMES(onlooker.sessions() == 0);
}

POSTGRES_TEST(Pool, AServerThatLetsInFewerThanThePoolFailsNoQuery) {
  const PostgresServer server({.settings = {"max_connections=4", "superuser_reserved_connections=0"}});
  const Pool db(server.address());
  ASSERT_OK(db.query("select 1"));
  for (const auto& rows :
       mt::exec_all_task(upto(100), [&](int) { return db.query("select pg_sleep(0.01)"); }))
    EXPECT_OK(rows);
  EXPECT_GT(db.stats().connect_failures, 0);
}

POSTGRES_TEST(Restart, WhileThePoolIsIdleFailsNoQuery) {
  PostgresServer server;
  const Pool db(server.address());
  const auto all_answer = [&] {
    for (const auto& rows :
         mt::exec_all_task(upto(6), [&](int) { return db.query("select pg_sleep(0.02)"); }))
      EXPECT_OK(rows);
  };
  all_answer();
  for (const auto end : {&PostgresServer::stop, &PostgresServer::kill}) {
    (server.*end)();
    server.start();
    all_answer();
  }
}

POSTGRES_TEST(Restart, OnlyAQueryThatIsMarkedIsRepeated) {
  const PostgresServer server;
  const Pool db(server.address());
  ASSERT_OK(db.query("create sequence runs"));
  const mt::postgres::Query dies_when_odd(
      "select nextval('runs') % 2 = 1 and pg_terminate_backend(pg_backend_pid())");
  EXPECT_OK(db.query(dies_when_odd, {}, {.idempotent = true}));
  const auto lost = db.query(dies_when_odd);
  EXPECT_EQ(sqlstate_of(lost), "57P01");
  EXPECT_TRUE(lost.error().may_have_been_sent());
  EXPECT_EQ(value_of(db, "select last_value from runs").value(), 3);
}

POSTGRES_TEST(Hosts, TheSecondIsReachedIfTheFirstIsSilentAndIsThenTriedFirst) {
  const PostgresServer server;
  const LineServer silent(LineServer::ignore);
  const Pool db({.url = hosts_url(silent.address(), server.endpoint()), .backend = {.connect_timeout = 1s}});
  EXPECT_EQ(value_of(db, "select 1").value(), 1);
  for (const auto& rows : mt::exec_all_task(upto(4), [&](int) { return db.query("select pg_sleep(0.05)"); }))
    EXPECT_OK(rows);
  EXPECT_EQ(silent.connections, 1);
  EXPECT_EQ(db.stats().replicas.at(0).address, server.endpoint());
}

POSTGRES_TEST(Hosts, TheRoleChoosesAndAddressesAreBalanced) {
  const PostgresServer primary;
  PostgresServer standby({.primary = &primary});
  const auto is_standby = [](const Pool& db) {
    return value_of<bool>(db, "select pg_is_in_recovery()").value();
  };
  EXPECT_FALSE(is_standby(
      Pool(hosts_url(standby.endpoint(), primary.endpoint(), "&target_session_attrs=read-write"))));
  const std::string prefers =
      hosts_url(primary.endpoint(), standby.endpoint(), "&target_session_attrs=prefer-standby");
  EXPECT_TRUE(is_standby(Pool(prefers)));
  const Pool readers(
      {.url = primary.address(),
       .backend = {.addresses = {primary.endpoint().to_string(), standby.endpoint().to_string()},
                   .balance = mt::Balance::round_robin}});
  EXPECT_COMES(is_standby(readers));
  EXPECT_COMES(!is_standby(readers));
  standby.stop();
  for (int round = 0; round < 10; ++round) EXPECT_FALSE(is_standby(readers));
  EXPECT_FALSE(is_standby(Pool(prefers)));
}

POSTGRES_TEST(Hosts, EveryReplyIsRightWhileTheServerIsPausedKilledAndFailedOver) {
  PostgresServer primary;
  const PostgresServer standby({.primary = &primary});
  const Pool db({.url = hosts_url(primary.endpoint(), standby.endpoint(), "&target_session_attrs=read-write"),
                 .max_connections = 4,
                 .backend = {.connect_timeout = 1s}});
  ASSERT_OK(
      db.run_script("create table counters (id int primary key, n int8); insert into counters select "
                    "generate_series(0, 11), 0"));
  std::array<CheckedCounter, 12> counters;
  const SteadyLoad load(12, [&](int caller) {
    const mt::DeadlineScope budget(500ms);
    const auto count = [&](auto&& source) {
      return value_of(source, "update counters set n = n + 1 where id = $1 returning n + id * 1000000",
                      caller)
          .map([&](long n) { return n - caller * 1'000'000L; });
    };
    if (caller % 2 == 0) return counters.at(static_cast<std::size_t>(caller)).check(count(db));
    const auto committed = db.begin().and_then([&](mt::postgres::Transaction&& transaction) {
      return count(transaction).and_then([&](long n) { return transaction.commit().map([&] { return n; }); });
    });
    return counters.at(static_cast<std::size_t>(caller)).check(committed);
  });
  ASSERT_TRUE(load.all_get_replies());
  primary.pause();
  ASSERT_COMES(load.failures > 20);
  primary.resume();
  ASSERT_TRUE(load.all_get_replies());
  primary.kill();
  primary.start();
  ASSERT_TRUE(load.all_get_replies());

  const Pool on_standby(standby.address());
  ASSERT_COMES(value_of(on_standby, "select count(*) from counters").value_or(0) == 12);
  for (CheckedCounter& counter : counters) counter.may_lose_writes = true;
  primary.pause();
  ASSERT_OK(on_standby.query("select pg_promote()"));
  ASSERT_TRUE(load.all_get_replies());
  ASSERT_TRUE(load.all_get_replies());
  EXPECT_EQ(db.stats().replicas.at(0).address, standby.endpoint());
}

POSTGRES_TEST(Hosts, WithNoPrimaryRefusedWritesCostTheReadsNothing) {
  const PostgresServer standby({.settings = {"default_transaction_read_only=on"}});
  const LineServer silent(LineServer::ignore);
  const Pool db({.url = hosts_url(silent.address(), standby.endpoint()), .backend = {.connect_timeout = 1s}});
  const long session = value_of(db, "select pg_backend_pid()").value();
  ASSERT_COMES(db.query("create table t ()").failed_with(Code::read_only) && silent.connections == 3);
  EXPECT_EQ(value_of(db, "select pg_backend_pid()").value(), session);
}

POSTGRES_TEST(Hosts, APoolThatLandedOnAStandbyFindsThePrimaryAgain) {
  PostgresServer primary;
  const PostgresServer standby({.primary = &primary});
  primary.stop();
  const Pool db(hosts_url(primary.endpoint(), standby.endpoint()));
  ASSERT_TRUE(value_of<bool>(db, "select pg_is_in_recovery()").value());
  primary.start();
  EXPECT_FAILS(db.query("create table t ()"), Code::read_only);
  EXPECT_COMES(db.query("create table t ()").has_value());
}
