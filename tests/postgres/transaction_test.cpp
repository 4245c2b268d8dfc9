#include "support.h"

POSTGRES_TEST(Transaction, ItIsRolledBackUnlessItIsCommitted) {
  const PostgresServer server;
  const Pool db({.url = server.address(), .max_connections = 1});
  ASSERT_OK(db.query("create table t (n int primary key)"));
  const auto with_row = [&](int number) {
    auto transaction = db.begin().value();
    transaction.query("insert into t values ($1)", number).value();
    return transaction;
  };
  std::ignore = with_row(1);
  EXPECT_OK(with_row(2).rollback());
  auto failed = with_row(3);
  EXPECT_FAILS(failed.query("insert into t values (3)"), Code::unique_violation);
  EXPECT_FAILS(failed.commit(), Code::failed_transaction);
  auto saved = with_row(4);
  ASSERT_OK(saved.query("savepoint s"));
  EXPECT_FAILS(saved.query("insert into t values (4)"), Code::unique_violation);
  ASSERT_OK(saved.query("rollback to s"));
  EXPECT_OK(saved.commit());
  EXPECT_FAILS(saved.query("insert into t values (5)"), Errc::closed);
  EXPECT_FAILS(saved.commit(), Errc::closed);
  EXPECT_THAT(db.query("select n from t").value().all<int>().value(), ElementsAre(4));
  EXPECT_EQ(db.stats().connections_opened, 1);
}

POSTGRES_TEST(Transaction, ADeadlineEndsItAndNothingIsCommittedAfterwards) {
  const PostgresServer server;
  const Pool db({.url = server.address(), .max_connections = 1});
  ASSERT_OK(db.query("create table t (n int)"));
  auto slow = db.begin().value();
  ASSERT_OK(slow.query("insert into t values (1)"));
  EXPECT_FAILS(slow.query({"select pg_sleep(60)"}, 50ms), Errc::timed_out);
  EXPECT_FAILS(slow.commit(), Errc::closed);
  auto late = db.begin().value();
  ASSERT_OK(late.query("insert into t values (2)"));
  {
    const mt::DeadlineScope budget(5ms);
    std::ignore = hang();
    const auto committed = late.commit();
    EXPECT_FAILS(committed, Errc::timed_out);
    EXPECT_FALSE(committed.error().may_have_been_sent());
  }
  EXPECT_EQ(value_of(db, "select count(*) from t").value(), 0);
}

POSTGRES_TEST(Transaction, NoConnectionGoesBackInsideOne) {
  const PostgresServer server;
  const Pool db({.url = server.address(), .max_connections = 1});
  const auto is_outside = [&] { return sqlstate_of(db.query("savepoint s")) == "25P01"; };
  EXPECT_THAT(outcome(db.query("begin")), HasSubstr("use Pool::begin"));
  EXPECT_TRUE(is_outside());
  EXPECT_EQ(sqlstate_of(db.run_script("begin; select 1 / 0")), "22012");
  EXPECT_TRUE(is_outside());
  // The reply to BEGIN comes before and after the client has sent its cancel.
  for (const mt::Duration delay : {0ms, 50ms}) {
    ASSERT_OK(db.query("select 1"));
    server.pause();
    const double before = metric_total("mt_backend_postgres_statements_total");
    auto beginning = start([&] { return db.begin(); });
    ASSERT_COMES(metric_total("mt_backend_postgres_statements_total") > before);
    beginning.cancel();
    EXPECT_FAILS(beginning.join(), Errc::cancelled);
    mt::sleep(delay).value();
    server.resume();
    EXPECT_TRUE(is_outside());
  }
  const Onlooker onlooker(server);
  EXPECT_COMES(onlooker.sessions("idle in%") == 0);
}

POSTGRES_TEST(Transaction, ItsOptionsReachTheServerAndAConflictHasItsCode) {
  const PostgresServer server;
  const Pool db(server.address());
  ASSERT_OK(db.run_script("create table t (n int); insert into t values (0)"));
  EXPECT_FAILS(db.begin({.read_only = true}).value().query("delete from t"), Code::read_only);
  auto transaction = db.begin({.isolation = mt::postgres::Isolation::repeatable_read}).value();
  const auto nested = transaction.for_each(
      {"select n from t"}, [&](const Row&) { EXPECT_FAILS(transaction.query("select 1"), Errc::busy); });
  ASSERT_OK(nested);
  ASSERT_OK(db.query("update t set n = 1"));
  EXPECT_FAILS(transaction.query("update t set n = 2"), Code::serialization_failure);
}
