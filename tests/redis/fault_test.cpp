// Logins, and one server that fails.

#include <micro_thread/testing/fake_backend.h>
#include <micro_thread/testing/proxy.h>

#include "support.h"

#ifdef HAVE_TLS
#include <micro_thread/tls/client.h>

#include "tls/certificates.h"
#endif

namespace {

/// Answers its first request, the PING of the login, and then follows `steps`.
mt::test::FakeBackend scripted_redis(std::vector<mt::test::Step> steps) {
  steps.insert(steps.begin(), mt::test::Step());
  return mt::test::FakeBackend::tcp(resp::framing(), std::move(steps),
                                    [](std::string_view) { return ":1\r\n"; });
}

std::ptrdiff_t times_sent(const mt::test::FakeBackend& server, std::string_view name) {
  return std::ranges::count_if(
      server.requests(), [&](const std::string& request) { return request.find(name) != std::string::npos; });
}

}  // namespace

TEST(Url, OneThatIsMalformedIsRefusedWithoutItsPassword) {
  for (const char* url : {"", "localhost:6379", "http://:sesame@h", "redis://:ses/ame@h",
                          "redis://:sesame@h/x", "redis://:sesame@", "redis://sesame@h",
                          "redis://:sesame@h:99999", "redis://h?password=sesame", "redis://:ses ame@h"}) {
    EXPECT_THAT([&] { const Client unused(url); }, testing::ThrowsMessage<mt::BadResult>(testing::AllOf(
                                                       HasSubstr("Redis client"), Not(HasSubstr("ses")))))
        << url;
  }
}

REDIS_TEST(Login, TheUrlGivesTheUserThePasswordAndTheDatabase) {
  const RedisServer server({"--requirepass", "p@ss/word", "--user", "ann", "on", ">sesame", "~*", "+@all"});
  const Client plain(fmt::format("redis://:p%40ss%2Fword@{}/3", server.address()));
  const Client ann(fmt::format("redis://ann:sesame@localhost:{}", server.port()));
  EXPECT_THAT(shown(plain.call("CLIENT", "INFO")), testing::ContainsRegex("db=3 .* user=default"));
  EXPECT_THAT(shown(ann.call("CLIENT", "INFO")), testing::ContainsRegex("db=0 .* user=ann"));
  for (const std::string& url : {server.url(), fmt::format("redis://ann:guessed@{}", server.address())}) {
    const auto refused = Client(url).call("GET", "a");
    EXPECT_FAILS(refused, Code::no_auth);
    EXPECT_FALSE(refused.error().may_have_been_sent());
    EXPECT_THAT(shown(refused), Not(HasSubstr("guessed")));
  }
}

#ifdef HAVE_TLS
REDIS_TEST(Login, RedissVerifiesTheServer) {
  const Certificate authority = Certificate::authority();
  const Certificate own = authority.issue();
  const servers::ReservedPort port;
  const RedisServer server({"--tls-port", std::to_string(port.address().port()), "--tls-cert-file",
                            own.file(), "--tls-key-file", own.key_file(), "--tls-auth-clients", "no"});
  const std::string url = "rediss://" + port.address().to_string();
  EXPECT_THAT(shown(Client(url).call("PING")), HasSubstr("certificate"));
  const Client redis(
      {.url = url, .backend = {.tls = mt::tls::Client::create({.ca = authority.file()}).value()}});
  EXPECT_FAILS(redis.call({"BLPOP", "list", 0}, 500ms), Errc::timed_out);
  EXPECT_EQ(shown(redis.call("RPUSH", "list", "a", "b")), "2");
  EXPECT_EQ(shown(redis.call("BLPOP", "list", 0)), R"(["list", "a"])");
  EXPECT_EQ(shown(redis.call("BLPOP", "list", 0)), R"(["list", "b"])");
}
#endif

REDIS_TEST(Fault, NoLaterCommandGetsTheValueOfOneThatWasCancelled) {
  const RedisServer server;
  const Client redis(server.url());
  ASSERT_OK(redis.call("PING"));
  server.pause();
  auto lone = start([&] { return redis.call("ECHO", "lone"); });
  auto batch =
      start([&] { return redis.pipeline({{"ECHO", "first"}, {"ECHO", "second"}, {"ECHO", "third"}}); });
  auto kept = start([&] { return redis.call("ECHO", "kept"); });
  ASSERT_COMES(redis.stats().replicas.at(0).in_flight == 3);
  lone.cancel();
  batch.cancel();
  EXPECT_FAILS(lone.join(), Errc::cancelled);
  EXPECT_FAILS(batch.join().back(), Errc::cancelled);
  server.resume();
  EXPECT_EQ(shown(redis.call("ECHO", "later")), R"("later")");
  EXPECT_EQ(shown(kept.join()), R"("kept")");
}

VIRTUAL_TEST(Fault, AWriteWhoseReplyIsLostIsNotRepeatedUnlessItIsMarked) {
  const auto server = scripted_redis({mt::test::reset(), {}, mt::test::reset(), {}, {}, mt::test::reset()});
  const Client redis(url_of(server.address()));
  const auto lost = redis.call("INCR", "n");
  ASSERT_FALSE(lost);
  EXPECT_TRUE(lost.error().may_have_been_sent());
  EXPECT_EQ(times_sent(server, "INCR"), 1);
  EXPECT_OK(redis.call("GET", "n"));
  EXPECT_EQ(times_sent(server, "GET"), 2);
  EXPECT_OK(redis.call({"SADD", "set", 1}, {}, {.idempotent = true}));
  EXPECT_EQ(times_sent(server, "SADD"), 2);
}

VIRTUAL_TEST(Fault, AMarkedScriptIsSentWholeToAServerThatHasLostIt) {
  const auto server =
      mt::test::FakeBackend::tcp(resp::framing(), {{}, mt::test::reset()}, [](std::string_view request) {
        return request.find("EVALSHA") != std::string_view::npos
                   ? "-NOSCRIPT No matching script. Please use EVAL.\r\n"
                   : ":1\r\n";
      });
  const mt::redis::Script script("return 1");
  EXPECT_EQ(shown(Client(url_of(server.address())).eval(script.with({}), {}, {.idempotent = true})), "1");
  EXPECT_EQ(times_sent(server, "EVALSHA"), 2);
}

VIRTUAL_TEST(Fault, ACallWithNoDeadlineGetsTheDefaultTimeout) {
  const auto server = scripted_redis({mt::test::drop()});
  const Stopwatch watch;
  EXPECT_FAILS(Client(url_of(server.address())).call("INCR", "n"), Errc::timed_out);
  EXPECT_EQ(watch.elapsed(), 30s);
}

VIRTUAL_TEST(Fault, ATimeoutThatWasSetAlsoHoldsUnderTheCallersDeadline) {
  const auto server = scripted_redis({mt::test::drop()});
  const mt::DeadlineScope request(10s);
  const Stopwatch watch;
  EXPECT_FAILS(Client({.url = url_of(server.address()), .timeout = 1s}).call("INCR", "n"), Errc::timed_out);
  EXPECT_EQ(watch.elapsed(), 1s);
}

REDIS_TEST(Fault, AfterARestartTheLoginComesFirstAndSubscriptionsReturn) {
  RedisServer server({"--requirepass", "sesame"});
  const Client redis(fmt::format("redis://:sesame@{}/2", server.address()));
  int gaps = 0;
  auto news = redis.subscribe({.channels = {"news"}, .patterns = {"w*"}, .on_gap = [&] { ++gaps; }}).value();
  {
    const SteadyLoad load(20, [&](int) {
      const auto info = redis.call<std::string>("CLIENT", "INFO");
      EXPECT_FALSE(info.failed_with(Code::no_auth));
      EXPECT_THAT(info.value_or("db=2"), HasSubstr("db=2"));
      return info.has_value();
    });
    ASSERT_TRUE(load.all_get_replies());
    server.kill();
    EXPECT_COMES(!news.status());
    server.start();
    ASSERT_TRUE(load.all_get_replies());
  }
  ASSERT_COMES(redis.call<int>("PUBSUB", "NUMPAT").value() == 1);
  ASSERT_OK(redis.multi({{"PUBLISH", "news", "back"}, {"PUBLISH", "weather", "rain"}}));
  EXPECT_EQ(next_of(news), "news=back");
  EXPECT_EQ(next_of(news), "weather=rain");
  EXPECT_EQ(gaps, 1);
  EXPECT_OK(news.status());
}

REDIS_TEST(Fault, AReadOnlyReplyRedialsAndTheWriteRunsOnceOnTheNewMaster) {
  const RedisServer old_master;
  const RedisServer new_master;
  mt::Endpoint named = old_master.address();
  const Client redis(
      {.backend = {
           .resolver = [&] { return std::vector{named}; }, .resolve_every = 1h, .connect_timeout = 20s}});
  ASSERT_OK(redis.call("PING"));
  auto blocked = start([&] { return redis.call("BLPOP", "jobs", 0); });
  ASSERT_COMES(old_master.info("blocked_clients") == 1);
  named = new_master.address();
  old_master.ask({"REPLICAOF", "127.0.0.1", new_master.port()});
  EXPECT_EQ(shown(redis.call("INCR", "n")), "1");
  EXPECT_EQ(new_master.ask({"GET", "n"}), "$1\r\n1\r\n");
  ASSERT_OK(redis.call("RPUSH", "jobs", "one"));
  EXPECT_EQ(shown(blocked.join()), R"(["jobs", "one"])");
}

REDIS_TEST(Fault, AServerThatStaysAReplicaRefusesWritesAndServesReads) {
  const ClosedPort nobody;
  const RedisServer replica({"--replicaof", "127.0.0.1", std::to_string(nobody.address().port())});
  const Client redis({.url = replica.url(), .backend = {.connect_timeout = 500ms}});
  const auto refused = redis.call("INCR", "n");
  EXPECT_FAILS(refused, Code::read_only);
  EXPECT_FALSE(refused.error().may_have_been_sent());
  EXPECT_EQ(shown(redis.call("GET", "n")), "nil");
  EXPECT_LT(redis.stats().connections_opened, 20);
}

REDIS_TEST(Fault, EveryReplyIsRightWhileTheServerIsPausedKilledAndFailedOver) {
  RedisServer first;
  const RedisServer second({"--replicaof", "127.0.0.1", first.port()});
  mt::Endpoint named = first.address();
  const Client redis({.backend = {.resolver = [&] { return std::vector{named}; }}});
  RedisLoad work(redis);
  ASSERT_TRUE(work.load.all_get_replies());
  first.pause();
  ASSERT_COMES(work.load.failures > 30);
  first.resume();
  ASSERT_TRUE(work.load.all_get_replies());
  work.allow_lost_writes();
  first.kill();
  first.start();
  ASSERT_TRUE(work.load.all_get_replies());
  first.kill();
  second.ask({"REPLICAOF", "NO", "ONE"});
  named = second.address();
  ASSERT_TRUE(work.load.all_get_replies());
}
