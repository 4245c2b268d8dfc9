// A pool in an App.

#include <sync_frame/testing.h>

#include "redis_server.h"
#include "support.h"

namespace {

void describe_sql_server(mt::App& app) {
  const auto db = app.client<Pool>("db");
  app.serve_tcp(mt::framing::line(), [=](mt::Request& request) {
    return value_of<std::string>(*db, request.body()).value_or("failed") + '\n';
  });
}

}  // namespace

POSTGRES_TEST(App, TheWorkersShareMaxConnectionsAndAReloadChangesThePool) {
  const PostgresServer server;
  const Onlooker onlooker(server);
  const servers::Folder folder;
  const auto configure = [&](std::string_view name, int connections) {
    folder.write(
        "app.toml",
        fmt::format("workers = 3\n[backends.db]\nurl = '{} application_name={}'\nmax_connections = {}",
                    server.address(), name, connections));
  };
  configure("first", 6);
  const mt::test::Server app(describe_sql_server, {"--config", folder / "app.toml"});
  const auto ask = [&](const char* sql) {
    return mt::tcp_sendrcv(app.address(), fmt::format("{}\n", sql), mt::framing::line(), servers::patience)
        .value();
  };
  const auto crowd = [&] {
    mt::exec_all_task(upto(30), [&](int) { EXPECT_EQ(ask("select 1 from pg_sleep(0.02)"), "1\n"); });
  };
  crowd();
  EXPECT_THAT(onlooker.sessions(), testing::AllOf(testing::Ge(2), testing::Le(6)));
  configure("first", 3);
  app.app().reload();
  crowd();
  EXPECT_COMES(onlooker.sessions() <= 3);
  configure("second", 3);
  app.app().reload();
  EXPECT_EQ(ask("show application_name"), "second\n");
  EXPECT_EQ(ask("select 1 / 0"), "failed\n");
  EXPECT_EQ(metric_total("mt_backend_calls_total", "backend", "db"), 62);
  EXPECT_EQ(metric_total("mt_backend_postgres_errors_total", "class", "22"), 1);
}

TEST(App, TheConfigIsCheckedAndShownWithoutSecrets) {
  for (const char* url :
       {"postgresql://ann:sesame@db.test/shop", "postgres://db.test/shop?password=sesame",
        "postgres://db.test?user=a@b&password=sesame", "host=db.test password = 'a sesame'"}) {
    EXPECT_THAT(check_config(describe_sql_server, {"--backends.db.url", url}),
                testing::AllOf(testing::StartsWith("0 "), Not(HasSubstr("sesame"))));
  }
  EXPECT_THAT(check_config(describe_sql_server, {"--backends.db.url", "host=db.test"}),
              HasSubstr("host=db.test"));
  EXPECT_THAT(check_config(describe_sql_server, {}), testing::ContainsRegex("^2 .*set backends.db.url"));
#ifdef HAVE_TLS
  EXPECT_THAT(check_config(describe_sql_server,
                           {"--backends.db.url", "host=db.test", "--backends.db.tls.enabled=true"}),
              testing::ContainsRegex("^2 .*sslmode"));
#endif
}

POSTGRES_TEST(App, TheTreeHasThePoolAndTheKindOfEachStatement) {
  const PostgresServer server;
  const Pool db({.url = server.address(), .max_connections = 1, .backend = {.name = "db"}});
  const auto callers = start(
      [&] { mt::exec_all_task(upto(2), [&](int) { return db.query("select 'sesame', pg_sleep(100)"); }); });
  const auto tree = [] { return mt::to_text(mt::inspect().value()); };
  EXPECT_COMES(tree().find(fmt::format("select at {}", server.endpoint())) != std::string::npos);
  EXPECT_THAT(tree(), testing::AllOf(HasSubstr("db (1 of 1 in use, 0 idle, 0 being made, 1 waiting)"),
                                     Not(HasSubstr("sesame"))));
}

#ifdef HAVE_CATALOG
POSTGRES_TEST(Catalog, TheExampleServesFromItsCacheAndDoesWithoutIt) {
  const PostgresServer db;
  servers::RedisServer cache;
  const servers::ReservedPort port;
  const servers::ChildProcess catalog({std::string(EXAMPLES_DIR) + "/catalog", "--listen",
                                       port.address().to_string(), "--workers", "2", "--backends.db.url",
                                       db.address(), "--backends.cache.url", cache.url()});
  ASSERT_COMES(catalog.output().find("serving with") != std::string::npos) << catalog.output();
  const auto ask = [&](std::string_view method, std::string_view body = "") {
    mt::Stream stream = mt::connect(port.address()).value();
    stream
        .write_all(
            fmt::format("{} /products/7 HTTP/1.0\r\nContent-Length: {}\r\n\r\n{}", method, body.size(), body))
        .value();
    std::string response;
    for (std::string more; !(more = read_text(stream)).empty();) response += more;
    return response.substr(9, 4) + response.substr(response.find("\r\n\r\n") + 4);
  };
  EXPECT_EQ(ask("GET"), "404 ");
  EXPECT_EQ(ask("PUT", "Ann's teapot"), "204 ");
  EXPECT_COMES(ask("GET") == "200 Ann's teapot" && cache.ask({"EXISTS", "title:7"}) == ":1\r\n");
  cache.kill();
  EXPECT_EQ(ask("PUT", "A kettle"), "204 ");
  EXPECT_EQ(ask("GET"), "200 A kettle");
  EXPECT_COMES(ask("PUT", "A kettle") == "429 ");
}
#endif
