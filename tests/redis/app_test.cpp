// A client in an App, and on its scheduler.

#include <sync_frame/testing.h>

#include "support.h"

namespace {

void describe_counter(mt::App& app) {
  const auto cache = app.client<Client>("cache");
  app.serve_tcp(mt::framing::line(), [=](mt::Request&) { return shown(cache->call("INCR", "n")) + '\n'; });
}

}  // namespace

REDIS_TEST(App, AReloadMovesTheClientAndItsCountersGoOn) {
  const RedisServer first;
  const RedisServer second;
  const servers::Folder folder;
  const auto configure = [&](const std::string& section) {
    folder.write("app.toml", "[backends.cache]\n" + section);
  };
  configure(fmt::format("url = '{}'", first.url()));
  const mt::test::Server server(describe_counter, {"--config", folder / "app.toml"});
  const auto count = [&] {
    return mt::tcp_sendrcv(server.address(), "\n", mt::framing::line(), servers::patience).value();
  };
  EXPECT_EQ(count(), "1\n");
  configure(fmt::format("url = '{}'\ntimeout = '5s'", first.url()));
  server.app().reload();
  EXPECT_EQ(count(), "2\n");
  EXPECT_EQ(first.info("total_connections_received"), 2);
  configure("url = 'redis://host/x'");
  EXPECT_THROW(server.app().reload(), std::runtime_error);
  configure(fmt::format("url = '{}/1'", second.url()));
  server.app().reload();
  EXPECT_EQ(count(), "1\n");
  EXPECT_EQ(metric_total("mt_backend_calls_total", "backend", "cache"), 3);
  EXPECT_EQ(metric_total("mt_backend_redis_commands_total", "command", "INCR"), 3);
}

TEST(App, TheConfigIsCheckedAndShownWithoutSecrets) {
  EXPECT_THAT(check_config(describe_counter, {"--backends.cache.url", "redis://ann:sesame@cache.test",
                                              "--backends.cache.password", "sesame"}),
              testing::AllOf(testing::StartsWith("0 "), HasSubstr("redis://***@cache.test"),
                             Not(HasSubstr("sesame"))));
  EXPECT_THAT(check_config(describe_counter, {}), testing::ContainsRegex("^2 .*set backends.cache.url"));
  EXPECT_THAT(check_config(describe_counter, {"--backends.cache.url", "redis://:ses/ame@h"}),
              testing::AllOf(testing::StartsWith("2 "), HasSubstr("%2F"), Not(HasSubstr("ame@"))));
}

REDIS_TEST(App, TheTreeNamesTheCommandButNotItsArguments) {
  const RedisServer server;
  const Client redis(server.url());
  ASSERT_OK(redis.call("PING"));
  server.pause();
  const auto caller = start([&] { return redis.call("SET", "password", "sesame"); });
  const auto tree = [] { return mt::to_text(mt::inspect().value()); };
  EXPECT_COMES(tree().find(fmt::format("SET at {}", server.address())) != std::string::npos);
  EXPECT_THAT(tree(), Not(HasSubstr("sesame")));
}

REDIS_TEST(Lifetime, AClientBelongsToOneSchedulerAndMayOutliveIt) {
  const RedisServer server;
  const Client redis(server.url());
  std::optional<mt::redis::Subscription> news;
  std::thread([&] {
    EXPECT_FAILS(redis.call("PING"), Errc::no_scheduler);
    mt::run([&] {
      EXPECT_EQ(shown(redis.call("BLPOP", "a", 0.01)), "nil");
      news = redis.subscribe({.channels = {"a"}}).value();
    });
  }).join();
  EXPECT_FAILS(redis.call("PING"), Errc::wrong_scheduler);
}

REDIS_TEST(Lifetime, ACallFinishesAfterTheLastCopyHasGone) {
  const RedisServer server;
  std::optional<Client> redis(server.url());
  auto popper = start([&] { return redis->call("BLPOP", "jobs", 0); });
  ASSERT_COMES(server.info("blocked_clients") == 1);
  redis.reset();
  server.ask({"RPUSH", "jobs", "one"});
  EXPECT_EQ(shown(popper.join()), R"(["jobs", "one"])");
  EXPECT_COMES(server.info("connected_clients") == 1);
}
