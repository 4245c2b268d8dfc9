// Parameters, rows and prepared statements.

#include <cmath>
#include <random>

#include "support.h"

namespace {

template <class T>
void expect_round_trip(const Pool& db, std::string_view type, const T& value) {
  const auto back = value_of<T>(db, fmt::format("select $1::{}", type), value);
  ASSERT_OK(back) << type;
  EXPECT_TRUE(*back == value)
      << type << ": " << value_of<std::string>(db, fmt::format("select $1::{}", type), value).value_or("");
}

}  // namespace

POSTGRES_TEST(Query, ValuesComeBackAsTheyWent) {
  using namespace std::chrono;
  const PostgresServer server({.settings = {"timezone=Asia/Kathmandu"}});
  const Pool db(server.address());
  expect_round_trip(db, "int2", std::int16_t{-32768});
  expect_round_trip(db, "int8", INT64_MIN);
  expect_round_trip(db, "numeric(30,2)", UINT64_MAX);
  expect_round_trip(db, "float4", 0.1F);
  for (const double number : {0.1, -1e-300, double{INFINITY}}) expect_round_trip(db, "float8", number);
  EXPECT_TRUE(std::isnan(value_of<double>(db, "select $1::float8", std::nan("")).value()));
  for (const bool truth : {false, true}) expect_round_trip(db, "bool", truth);
  for (const char* text : {"", "NULL", "naïve ☃"}) expect_round_trip(db, "text", std::string(text));
  expect_round_trip(db, "text", std::string(9'000'000, 'x'));
  expect_round_trip(db, "int", std::optional<int>());
  expect_round_trip(db, "int", std::optional(0));
  expect_round_trip(db, "bytea", std::vector<unsigned char>());
  expect_round_trip(db, "bytea", std::vector{std::byte{0}, std::byte{'\\'}, std::byte{255}});
  expect_round_trip(db, "bytea[]", std::vector<std::vector<unsigned char>>{{0, 255}, {}});
  expect_round_trip(db, "int[]", std::vector<int>());
  expect_round_trip(db, "bool[]", std::vector{true, false});
  for (const year its_year : {2026y, 1880y, 1y, -44y, 12000y})
    expect_round_trip(db, "timestamptz", sys_days(its_year / March / 15) + 23h + 50ms);
  expect_round_trip(db, "timestamp", sys_days(1969y / December / 31) + 1us);
  expect_round_trip(db, "date", sys_days(2024y / February / 29));
}

POSTGRES_TEST(Query, AnyTextSurvivesInsideAnArray) {
  const PostgresServer server;
  const Pool db(server.address());
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const std::array pieces{"\"", "\\", ",", "{", "}", " ", "NULL", "'", "\n", "é"};
  std::vector<std::optional<std::string>> items(300);
  for (auto& item : items) {
    if (random() % 10 != 0) item.emplace();
    while (item && random() % 3 != 0) *item += pieces.at(random() % pieces.size());
  }
  expect_round_trip(db, "text[]", items);
  EXPECT_EQ(db.query("select unnest($1::text[])", items).value().all<std::optional<std::string>>().value(),
            items);
}

POSTGRES_TEST(Query, AParameterIsNeverPartOfTheSql) {
  const PostgresServer server;
  const Pool db(server.address());
  ASSERT_OK(db.run_script(
      "create table users (id int primary key, name text); insert into users values (1, 'ann')"));
  const std::string name = "x'); drop table users; --";
  EXPECT_EQ(db.query("insert into users values ($1, $2)", 2, name).value().affected(), 1);
  const auto rows =
      db.query("select id, name from users where id = any($1) order by id", std::vector{1, 2, 3}).value();
  EXPECT_THAT(rows.columns(), ElementsAre("id", "name"));
  EXPECT_THAT((rows.all<int, std::string>().value()), ElementsAre(std::tuple(1, "ann"), std::tuple(2, name)));
  EXPECT_EQ(rows[1].get<std::string>("name").value(), name);
  EXPECT_EQ(sqlstate_of(db.query("select 1; drop table users")), "42601");
  EXPECT_THAT(outcome(db.query("select $1", std::string("ann\0x", 5))), HasSubstr("NUL byte"));
  EXPECT_THAT(db.query("select * from users where false").value().columns(), ElementsAre("id", "name"));
}

POSTGRES_TEST(Query, AMismatchNamesTheColumn) {
  const PostgresServer server;
  const auto rows = Pool(server.address())
                        .query(
                            "select null::int as age, '7' as name, 300 as big, 1.5 as price, 1 as twin, 2 as "
                            "twin, '{{1}}'::int[] as grid")
                        .value();
  const Row row = rows[0];
  EXPECT_EQ(outcome(row.get<int>(0)).substr(0, 38), "read the column age: The value is NULL");
  EXPECT_FAILS(row.get<std::string>("age"), Code::null);
  for (const auto& [failure, column] : {std::pair(row.get<int>("name").error(), "name"),
                                        {row.get<std::int8_t>("big").error(), "big"},
                                        {row.get<long>("price").error(), "price"},
                                        {row.get<bool>("big").error(), "big"},
                                        {row.get<std::chrono::sys_seconds>("big").error(), "big"},
                                        {row.get<std::vector<int>>("grid").error(), "grid"}}) {
    EXPECT_TRUE(failure == Code::mismatch) << failure;
    EXPECT_EQ(failure.peer(), column);
  }
  EXPECT_THAT(outcome(row.get<int>("twin")), HasSubstr("two have that name"));
  EXPECT_THAT(outcome(row.get<int>("nmae")), HasSubstr("nmae"));
  EXPECT_FAILS(row.get<int>(7), Code::no_such_column);
  EXPECT_FAILS((row.as<int, int>()), Code::no_such_column);
}

POSTGRES_TEST(Query, AnErrorHasTheSqlstateAndTheServersMessage) {
  const PostgresServer server;
  const Pool db(server.address());
  ASSERT_OK(db.run_script("create table users (id int primary key); insert into users values (1), (2)"));
  const auto twice = db.query("insert into users values ($1)", 1);
  EXPECT_FAILS(twice, Code::unique_violation);
  EXPECT_EQ(sqlstate_of(twice), "23505");
  EXPECT_THAT(std::string(twice.error().peer_message()),
              testing::ContainsRegex("duplicate key.*already exists"));
  EXPECT_EQ(twice.error().peer(), server.endpoint().to_string());
  EXPECT_FAILS(value_of(db, "select id from users"), Code::too_many_rows);
  EXPECT_FAILS(value_of(db, "select id from users where false"), Code::no_rows);
  EXPECT_EQ(sqlstate_of(db.query("select 1 / (3 - n) from generate_series(1, 5) n")), "22012");
  EXPECT_EQ(sqlstate_of(db.run_script("insert into users values (3); select 1 / 0")), "22012");
  EXPECT_EQ(value_of(db, "select count(*) from users").value(), 2);
  EXPECT_EQ(db.stats().connections_opened, 1);
  EXPECT_FAILS(db.query("copy users from stdin"), std::errc::not_supported);
  EXPECT_EQ(value_of(db, "select 1").value(), 1);
}

POSTGRES_TEST(Prepared, StatementsThatComeAgainArePreparedInsideTheBound) {
  const PostgresServer server;
  const Pool db({.url = server.address(), .max_connections = 1, .statement_cache = 4});
  const auto prepared = [&] {
    return value_of(db.begin().value(), "select count(*) from pg_prepared_statements").value();
  };
  for (int round = 0; round < 5; ++round) EXPECT_EQ(value_of(db, "select $1::int", round).value(), round);
  EXPECT_EQ(prepared(), 1);
  for (int round = 0; round < 60; ++round)
    EXPECT_EQ(value_of(db, fmt::format("select {}", round / 3)).value(), round / 3);
  EXPECT_EQ(prepared(), 4);
  EXPECT_EQ(metric_total("mt_backend_postgres_prepares_total"), 21);
}

POSTGRES_TEST(Prepared, OneIsPreparedAgainAfterItsColumnChanges) {
  const PostgresServer server;
  const Pool db({.url = server.address(), .max_connections = 1});
  ASSERT_OK(db.run_script("create table t (id int, v int); insert into t values (1, 5)"));
  const auto thrice = [&](auto id, std::string_view expected) {
    for (int round = 0; round < 3; ++round)
      EXPECT_EQ(value_of<std::string>(db, "select v from t where id = $1", id), std::string(expected));
    EXPECT_EQ(
        value_of(db, "select count(*) from pg_prepared_statements where statement like 'select v%'").value(),
        1);
  };
  thrice(1, "5");
  ASSERT_OK(db.query("alter table t alter v type numeric(3,1)"));
  EXPECT_EQ(value_of<std::string>(db.begin().value(), "select v from t where id = $1", 1).value(), "5.0");
  thrice(1, "5.0");
  ASSERT_OK(db.query("alter table t alter id type bigint using 5000000000"));
  thrice(5'000'000'000, "5.0");
  ASSERT_OK(db.query("alter table t alter id type text"));
  thrice(5'000'000'000, "5.0");
  ASSERT_OK(db.query("deallocate all"));
  thrice(5'000'000'000, "5.0");
}

POSTGRES_TEST(Prepared, NoValueIsRoundedToItsColumnsOldType) {
  const PostgresServer server;
  const Pool db({.url = server.address(), .max_connections = 1});
  const auto stored_after = [&](std::string_view from, std::string_view to, auto before, auto after) {
    db.run_script(fmt::format("drop table if exists t; create table t (v {})", from)).value();
    const std::string insert = fmt::format("insert into t values ($1) returning v::text as {}", from);
    for (int round = 0; round < 3; ++round) db.query(insert, before).value();
    db.query(fmt::format("alter table t alter v type {}", to)).value();
    return value_of<std::string>(db, insert, after).value();
  };
  EXPECT_EQ(stored_after("date", "timestamp", "2024-05-06", "2024-05-06 12:34:56"), "2024-05-06 12:34:56");
  EXPECT_EQ(stored_after("int4", "text", 1, "00123"), "00123");
  EXPECT_EQ(stored_after("float4", "float8", 0.5, 1234567.89), "1234567.89");
  EXPECT_EQ(stored_after("int2", "int8", 1, 70'000), "70000");
}

POSTGRES_TEST(Prepared, AnErrorFromInsideAStatementDoesNotRunItTwice) {
  const PostgresServer server;
  const Pool db({.url = server.address(), .max_connections = 1});
  ASSERT_OK(
      db.run_script("create sequence runs; create function f() returns int language plpgsql as $$ begin "
                    "perform nextval('runs'); return missing(); end $$"));
  for (int round = 0; round < 4; ++round) EXPECT_EQ(sqlstate_of(db.query("select f()")), "42883");
  EXPECT_EQ(value_of(db, "select last_value from runs").value(), 4);
}

POSTGRES_TEST(Large, AResultPastTheLimitIsRefusedAndForEachTakesAnyNumberOfRows) {
  const PostgresServer server;
  const Pool db({.url = server.address(), .max_connections = 1, .max_response = 10'000});
  constexpr std::string_view endless = "select generate_series(1, 1e12::int8), repeat('x', 1000)";
  EXPECT_FAILS(db.query(endless), Errc::too_large);
  long count = 0;
  const auto stopped = db.for_each(endless, [&](const Row& row) -> mt::Result<void> {
    if (row.get<long>(0).value() != ++count || count == 50'000) return mt::Error(Errc::full, "count");
    return count % 10'000 == 0 ? mt::sleep(20ms) : mt::Result<void>();
  });
  EXPECT_FAILS(stopped, Errc::full);
  EXPECT_EQ(count, 50'000);
  EXPECT_THROW(std::ignore = db.for_each(endless, [](const Row&) { throw std::runtime_error("stop"); }),
               std::runtime_error);
  EXPECT_FAILS(db.for_each(endless, [](const Row&) {}, 200ms), Errc::timed_out);
  std::vector<Row> kept;
  EXPECT_OK(
      db.for_each({"select generate_series(1, $1::int)", 3}, [&](const Row& row) { kept.push_back(row); }));
  EXPECT_EQ(kept.at(1).as<int>().value(), 2);
  const Onlooker onlooker(server);
  EXPECT_COMES(onlooker.sessions("active") == 0);
}
