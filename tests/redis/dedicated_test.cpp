// Blocking commands, WATCH and subscriptions, which have connections of their own.

#include <micro_thread/testing/proxy.h>

#include "support.h"

REDIS_TEST(Blocking, ALongWaitHoldsUpNobodyAndOutlastsTheDefaultTimeout) {
  const RedisServer server;
  const Client redis({.url = server.url(), .timeout = 1s});
  auto popper = start([&] { return redis.call("BLPOP", "jobs", 0); });
  auto reader = start([&] { return redis.call("XREAD", "BLOCK", 0, "STREAMS", "events", "0"); });
  ASSERT_COMES(server.info("blocked_clients") == 2);
  EXPECT_FAILS(popper.wait(1200ms), Errc::timed_out);
  ASSERT_OK(redis.multi({{"RPUSH", "jobs", "one"}, {"XADD", "events", "1-1", "a", "b"}}, servers::patience));
  EXPECT_EQ(shown(popper.join()), R"(["jobs", "one"])");
  EXPECT_EQ(shown(reader.join()), R"([["events", [["1-1", ["a", "b"]]]]])");
  EXPECT_EQ(shown(redis.call("BLPOP", "jobs", 0.01)), "nil");
  EXPECT_THAT(shown(redis.pipeline({{"INCR", "n"}, {"WAIT", 0, 10}})), ElementsAre("1", "0"));
  EXPECT_EQ(metric_total("mt_backend_redis_dedicated_opened_total"), 2);
}

REDIS_TEST(Blocking, OneThatIsAbandonedSwallowsNoLaterItem) {
  const RedisServer server;
  const Client redis(server.url());
  for (int round = 0; round < 30; ++round) {
    auto popper = start([&] { return redis.call({"BLPOP", "jobs", 0}, round % 2 == 0 ? 10ms : 1h); });
    if (round % 2 != 0) {
      ASSERT_COMES(server.info("blocked_clients") == 1);
      popper.cancel();
    }
    EXPECT_FAILS(popper.join(), round % 2 == 0 ? Errc::timed_out : Errc::cancelled);
    ASSERT_THAT(shown(redis.pipeline({{"RPUSH", "jobs", round}, {"PING"}})), ElementsAre("1", "PONG"));
    ASSERT_EQ(redis.call<int>("LPOP", "jobs").value(), round);
  }
}

VIRTUAL_TEST(Blocking, AnItemThatWasOnItsWayAtTheDeadlineIsStillGiven) {
  LineServer server([](mt::Stream& stream, std::string_view line) {
    if (line.starts_with("PING")) std::ignore = stream.write_all("+PONG\r\n");
    if (line.starts_with("BLPOP") && mt::sleep(1050ms)) std::ignore = stream.write_all("+item\r\n");
  });
  EXPECT_EQ(shown(Client(url_of(server.address())).call({"BLPOP", "jobs", 0}, 1s)), "item");
}

REDIS_TEST(Blocking, CallersPastTheBoundWaitAndARestartCostsNoCall) {
  RedisServer server;
  const Client redis({.url = server.url(), .max_dedicated = 2});
  auto poppers =
      start([&] { return mt::exec_all_task(upto(5), [&](int) { return redis.call("BLPOP", "jobs", 0); }); });
  ASSERT_COMES(server.info("blocked_clients") == 2);
  server.ask({"RPUSH", "jobs", "1", "2", "3", "4", "5"});
  for (const auto& popped : poppers.join()) EXPECT_OK(popped);
  EXPECT_EQ(metric_total("mt_backend_redis_dedicated_opened_total"), 2);
  server.kill();
  server.start();
  EXPECT_EQ(shown(redis.call("BLPOP", "jobs", 0.01)), "nil");
}

REDIS_TEST(Watch, ConcurrentUpdatesLoseNothing) {
  const RedisServer server;
  const Client redis(server.url());
  int conflicts = 0;
  mt::exec_all_task(upto(20), [&](int) {
    for (; true; ++conflicts) {
      auto transaction = redis.watch({"n"}).value();
      const int before = transaction.call<std::optional<int>>("GET", "n").value().value_or(0);
      const auto committed = transaction.commit<void>({{"SET", "n", before + 1}});
      if (committed.failed_with(Code::conflict)) continue;
      EXPECT_OK(committed);
      return;
    }
  });
  EXPECT_EQ(redis.call<int>("GET", "n").value(), 20);
  EXPECT_GT(conflicts, 0);
}

REDIS_TEST(Watch, OneThatIsDroppedDoesNotWatchForTheNextBorrower) {
  const RedisServer server;
  const Client redis({.url = server.url(), .max_dedicated = 1});
  ASSERT_OK(redis.watch({"a"}));
  auto next = redis.watch({"b"}).value();
  ASSERT_OK(redis.call("SET", "a", 1));
  EXPECT_EQ(shown(next.commit({{"INCR", "b"}})), "[1]");
  EXPECT_FAILS(next.commit({{"INCR", "b"}}), Errc::closed);
  EXPECT_EQ(metric_total("mt_backend_redis_dedicated_opened_total"), 1);
}

REDIS_TEST(Watch, AfterItsConnectionIsLostNothingIsCommitted) {
  const RedisServer server;
  const Client redis(server.url());
  auto transaction = redis.watch({"a"}).value();
  server.ask({"CLIENT", "KILL", "TYPE", "normal"});
  EXPECT_FALSE(transaction.call("GET", "a"));
  EXPECT_FAILS(transaction.commit({{"SET", "a", 1}}), Errc::closed);
  EXPECT_EQ(server.ask({"EXISTS", "a"}), ":0\r\n");
}

REDIS_TEST(Subscription, TopicsComeAndGoWhileAnotherMicroThreadWaits) {
  const RedisServer server;
  const Client redis(server.url());
  std::optional news(redis.subscribe({}).value());
  auto first = start([&] { return news->read(); });
  mt::yield();
  ASSERT_OK(news->psubscribe("a.*"));
  ASSERT_OK(news->subscribe("b"));
  const std::string payload("\0\r\n", 3);
  EXPECT_EQ(shown(redis.call("PUBLISH", "a.1", payload)), "1");
  const mt::redis::Message message = first.join().value();
  EXPECT_THAT(message, testing::FieldsAre("a.1", "a.*", payload));
  news->punsubscribe("a.*");
  ASSERT_OK(redis.multi({{"PUBLISH", "a.1", "unwanted"}, {"PUBLISH", "b", "wanted"}}));
  EXPECT_EQ(next_of(*news), "b=wanted");
  EXPECT_FAILS(news->read(10ms), Errc::timed_out);
  auto last = start([&] { return news->read(); });
  mt::yield();
  news.reset();
  EXPECT_FAILS(last.join(), Errc::closed);
  EXPECT_COMES(server.info("pubsub_channels") == 0);
}

REDIS_TEST(Subscription, ARefusalFailsOnlyItsOwnTopic) {
  RedisServer server({"--user", "ann", "on", ">sesame", "&open", "+@all"});
  const Client redis(fmt::format("redis://ann:sesame@{}", server.address()));
  EXPECT_FAILS(redis.subscribe({.channels = {"open", "secret"}}), Code::no_permission);
  auto news = redis.subscribe({.channels = {"open"}}).value();
  EXPECT_FAILS(news.subscribe("secret"), Code::no_permission);
  EXPECT_OK(news.status());
  server.ask({"PUBLISH", "open", "hello"});
  EXPECT_EQ(next_of(news), "open=hello");
  server.kill();
  EXPECT_FAILS(redis.subscribe({.channels = {"open"}}), std::errc::connection_refused);
}

REDIS_TEST(Subscription, ASlowReaderHoldsTheServerBackAndLosesNothing) {
  const RedisServer server;
  const Client redis(server.url());
  auto news =
      redis.subscribe({.channels = {"n"}, .on_gap = [] { ADD_FAILURE(); }, .max_buffered = 10'000}).value();
  const std::string padding(10'000, 'x');
  for (int number = 0; number < 1500; ++number)
    ASSERT_OK(redis.call("PUBLISH", "n", std::to_string(number) + padding));
  EXPECT_THAT(server.ask({"CLIENT", "LIST", "TYPE", "pubsub"}), testing::ContainsRegex("omem=[1-9]"));
  for (int number = 0; number < 1500; ++number) ASSERT_EQ(std::stoi(news.read().value().payload), number);
}

REDIS_TEST(Subscription, ItNoticesASilentServerAndFollowsANewUrl) {
  const RedisServer server;
  const RedisServer next;
  auto network = mt::test::Proxy::tcp(server.address());
  Client redis({.backend = {.addresses = {network.address().to_string()}, .connect_timeout = 1s}});
  int gaps = 0;
  auto news = redis.subscribe({.channels = {"n"}, .on_gap = [&] { ++gaps; }, .keepalive = 20ms}).value();
  network.cut();
  ASSERT_COMES(news.status().failed_with(Errc::timed_out));
  network.heal();
  ASSERT_COMES(news.status().has_value());
  server.ask({"PUBLISH", "n", "healed"});
  EXPECT_EQ(next_of(news), "n=healed");
  ASSERT_OK(redis.configure({.url = next.url()}));
  ASSERT_COMES(next.ask({"PUBLISH", "n", "moved"}) == ":1\r\n");
  EXPECT_EQ(next_of(news), "n=moved");
  EXPECT_GE(gaps, 2);
}

REDIS_TEST(Subscription, ItFollowsANameAndBlockedCommandsDoNotKeepItOut) {
  const RedisServer server;
  const RedisServer next;
  Client redis({.max_dedicated = 1, .backend = {.addresses = {server.address().to_string()}}});
  const auto popper = start([&] { return redis.call("BLPOP", "jobs", 0); });
  ASSERT_COMES(server.info("blocked_clients") == 1);
  auto news = redis.subscribe({.channels = {"n"}, .keepalive = 20ms}).value();
  ASSERT_OK(redis.configure({.backend = {.addresses = {next.address().to_string()}}}));
  ASSERT_COMES(next.ask({"PUBLISH", "n", "moved"}) == ":1\r\n");
  EXPECT_EQ(next_of(news), "n=moved");
}
