// Connection strings, passwords and TLS.

#include <micro_thread/postgres/internal/login.h>

#include "support.h"

#ifdef HAVE_TLS
#include "tls/certificates.h"
#endif

TEST(ConnectionString, OneThatIsMalformedIsRefusedWithoutItsPassword) {
  for (const char* url :
       {"", "sesame", "postgresql://u:ses%zzame@h", "postgresql://u:ses/ame@h", "postgresql://u:x@sesame@h",
        "host=h password=ses ame", "host=a,b port=1,2,3 password=sesame", "host=h port=0", "service=sesame",
        "host=h connect_timeout=soon", "mysql://u:sesame@h/db"}) {
    EXPECT_THAT([&] { const Pool unused(url); }, testing::ThrowsMessage<mt::BadResult>(testing::AllOf(
                                                     HasSubstr("PostgreSQL pool"), Not(HasSubstr("ses")))))
        << url;
  }
}

TEST(ConnectionString, AnotherMachineIsVerifiedUnlessItSaysOtherwise) {
  const auto sslmode = [](const char* url, const char* address) {
    const auto login = mt::detail::postgres::read_login({.url = url}).value();
    return login.keywords_for(login.hosts.at(0), mt::Endpoint::parse(address).value(), "any")["sslmode"];
  };
  EXPECT_EQ(sslmode("host=db", "192.0.2.1:5432"), "verify-full");
  EXPECT_EQ(sslmode("host=db sslmode=prefer", "192.0.2.1:5432"), "prefer");
  EXPECT_EQ(sslmode("host=db", "127.0.0.1:5432"), "");
  EXPECT_EQ(sslmode("host=db", "[::1]:5432"), "");
}

POSTGRES_TEST(Login, NamesSocketsTheEnvironmentAndServiceFilesLeadToTheServer) {
  const PostgresServer server;
  const std::string port = std::to_string(server.endpoint().port());
  const servers::Folder folder;
  folder.write("services",
               fmt::format("[shop]\nhost=localhost\nport={}\nuser=test\ndbname=postgres\n", port));
  ::setenv("PGSERVICEFILE", (folder / "services").c_str(), 1);
  for (const std::string& url :
       {fmt::format("postgres://test@localhost:{}/postgres", port), std::string("service=shop"),
        fmt::format("host={} port={} user=test dbname=postgres", server.socket_folder(), port),
        fmt::format("host=db.test hostaddr=127.0.0.1 port={} user=test dbname=postgres", port)}) {
    EXPECT_OK(Pool(url).query("select 1")) << url;
  }
  ::setenv("PGSERVICE", "shop", 1);
  EXPECT_OK(Pool("postgresql://").query("select 1"));
  for (const char* name : {"PGSERVICE", "PGSERVICEFILE"}) ::unsetenv(name);
}

POSTGRES_TEST(Login, AWrongPasswordAndADeadServerAreNamed) {
  PostgresServer server(
      {.files = {
           {"pg_hba.conf", "host all ann 127.0.0.1/32 scram-sha-256\nhost all test 127.0.0.1/32 trust\n"}}});
  ASSERT_OK(Pool(server.address()).query("create user ann password 'open sesame'"));
  const std::string as_ann = server.address() + " user=ann password=guessed";
  Pool db(as_ann);
  const auto refused = db.query("select 1");
  EXPECT_EQ(sqlstate_of(refused), "28P01");
  EXPECT_THAT(outcome(refused),
              testing::AllOf(HasSubstr("password authentication failed"), Not(HasSubstr("guessed"))));
  EXPECT_FALSE(refused.error().may_have_been_sent());
  ASSERT_OK(db.configure({.url = as_ann, .password = "open sesame"}));
  EXPECT_EQ(value_of<std::string>(db, "select current_user").value(), "ann");
  server.stop();
  EXPECT_THAT(outcome(db.query("select 1")),
              testing::ContainsRegex(fmt::format("connect {}.*Connection refused", server.endpoint())));
  server.start();
  EXPECT_COMES(db.query("select 1").has_value());
}

#ifdef HAVE_TLS
POSTGRES_TEST(Login, TlsVerifiesTheServersName) {
  const Certificate authority = Certificate::authority();
  const Certificate own = authority.issue({.common_name = "db.test", .names = "DNS:db.test"});
  const PostgresServer server(
      {.settings = {"ssl=on"}, .files = {{"server.crt", own.pem()}, {"server.key", own.key_pem()}}});
  const auto url = [&](std::string_view host) {
    return fmt::format("{} host={} hostaddr=127.0.0.1 sslmode=verify-full sslrootcert={}", server.address(),
                       host, authority.file());
  };
  EXPECT_THAT(outcome(Pool(url("other.test")).query("select 1")), HasSubstr("does not match host name"));
  const Pool db(url("db.test"));
  EXPECT_TRUE(value_of<bool>(db, "select ssl from pg_stat_ssl where pid = pg_backend_pid()").value());
  const std::string large(3'000'000, 'x');
  EXPECT_TRUE(value_of<std::string>(db, "select $1", large).value() == large);
  EXPECT_FAILS(db.query({"select pg_sleep(100)"}, 200ms), Errc::timed_out);
  const Onlooker onlooker(server);
  EXPECT_COMES(onlooker.sessions("active") == 0);
}
#endif
