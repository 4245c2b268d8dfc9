// Commands and their replies, against a real server.

#include <map>
#include <set>

#include "support.h"

REDIS_TEST(Command, AnyBytesAndNumbersAreOneWordEach) {
  const RedisServer server;
  const Client redis(server.url());
  const std::string awkward("a b\r\n\0*2\r\n$4\r\nQUIT\r\n\xff", 21);
  ASSERT_OK(redis.call("SET", awkward, awkward));
  EXPECT_EQ(redis.call<std::string>("GET", awkward).value(), awkward);
  const std::vector<std::byte> bytes{std::byte{0}, std::byte{'x'}};
  ASSERT_OK(redis.call("RPUSH", "list", "", -7, UINT64_MAX, 0.1, bytes, std::vector{1, 2}));
  EXPECT_THAT(redis.call<std::vector<std::string>>("LRANGE", "list", 0, -1).value(),
              ElementsAre("", "-7", "18446744073709551615", "0.1", std::string("\0x", 2), "1", "2"));
  const std::string large(5'000'000, 'v');
  ASSERT_OK(redis.call("SET", "large", large));
  EXPECT_TRUE(redis.call<std::string>("GET", "large").value() == large);
}

REDIS_TEST(Command, RepliesConvertToTypes) {
  const RedisServer server;
  const Client redis(server.url());
  const std::map<std::string, int> stock{{"apples", 3}, {"pears", 0}};
  EXPECT_EQ(redis.call<int>("HSET", "stock", stock).value(), 2);
  EXPECT_EQ((redis.call<std::map<std::string, int>>("HGETALL", "stock").value()), stock);
  EXPECT_THAT(redis.call<std::vector<std::optional<int>>>("HMGET", "stock", "apples", "figs").value(),
              ElementsAre(3, std::nullopt));
  EXPECT_TRUE(redis.call<bool>("SET", "lock", 1, "NX").value());
  EXPECT_FALSE(redis.call<bool>("SET", "lock", 1, "NX").value());
  EXPECT_EQ(redis.call<double>("ZINCRBY", "scores", 1.5, "ann").value(), 1.5);
  using Page = std::pair<std::uint64_t, std::set<std::string>>;
  EXPECT_EQ(redis.call<Page>("SCAN", 0).value(), Page(0, {"lock", "scores", "stock"}));
  EXPECT_EQ(redis.call<MaybeText>("GET", "nothing").value(), std::nullopt);
}

REDIS_TEST(Command, AReplyThatDoesNotFitAndAnErrorReplySayWhy) {
  const RedisServer server;
  const Client redis(server.url());
  ASSERT_OK(redis.call("MSET", "word", "12x", "big", 300));
  EXPECT_FAILS(redis.call<std::string>("GET", "nothing"), Code::nil);
  EXPECT_THAT(outcome(redis.call<int>("GET", "word")), HasSubstr("expected an integer"));
  EXPECT_FAILS(redis.call<std::uint8_t>("GET", "big"), Code::unexpected_reply);
  const auto wrong = redis.call("LPOP", "word");
  EXPECT_FAILS(wrong, Code::wrong_type);
  EXPECT_THAT(wrong.error().peer_message(), testing::StartsWith("WRONGTYPE"));
  EXPECT_EQ(wrong.error().peer(), server.address().to_string());
  EXPECT_EQ(redis.stats().connections_opened, 1);
}

REDIS_TEST(Command, OneThatWouldChangeTheSharedConnectionIsNotSent) {
  const RedisServer server;
  const Client redis(server.url());
  for (const Command& command :
       {Command("select", 1), Command("MULTI"), Command("Subscribe", "a"), Command("WATCH", "a"),
        Command("CLIENT", "reply", "off"), Command("HELLO", 3), Command("MONITOR")}) {
    EXPECT_FAILS(redis.call(command), std::errc::operation_not_supported) << command.name();
    EXPECT_FAILS(redis.pipeline({{"PING"}, command}).front(), std::errc::operation_not_supported);
  }
  EXPECT_THAT(shown(redis.call("GET key")), HasSubstr("each word as an argument"));
  EXPECT_FAILS(redis.call("GET", static_cast<const char*>(nullptr)), std::errc::invalid_argument);
  EXPECT_EQ(redis.stats().connections_opened, 0);
}

REDIS_TEST(Command, ManyCallersShareOneConnectionAndItsWrites) {
  const RedisServer server;
  const Client redis(server.url());
  for (const auto& done : mt::exec_all_task(
           upto(2000), [&](int number) { EXPECT_EQ(redis.call<int>("ECHO", number).value(), number); })) {
    EXPECT_OK(done);
  }
  EXPECT_EQ(redis.stats().connections_opened, 1);
  EXPECT_LT(server.info("total_reads_processed"), 200);
}

REDIS_TEST(Command, APipelineGivesEachOutcomeInOrder) {
  const RedisServer server;
  const Client redis(server.url());
  EXPECT_THAT(shown(redis.pipeline({{"SET", "a", 1}, {"LPOP", "a"}, {"INCR", "a"}, {"GET", "b"}})),
              ElementsAre("OK", HasSubstr("WRONGTYPE"), "2", "nil"));
  const std::vector many(50'000, Command("INCR", "n"));
  EXPECT_EQ(shown(redis.pipeline(many).back()), "50000");
}

REDIS_TEST(Command, AMultiRunsWholeOrNotAtAll) {
  const RedisServer server;
  const Client redis(server.url());
  mt::exec_all_task(upto(50), [&](int) {
    const auto [one, other] = redis.multi<std::pair<int, int>>({{"INCR", "a"}, {"INCR", "b"}}).value();
    EXPECT_EQ(one, other);
  });
  EXPECT_THAT(shown(redis.multi({{"INCR", "a"}, {"INCR"}})), HasSubstr("wrong number of arguments"));
  EXPECT_FAILS(redis.multi<void>({{"INCR", "b"}, {"LPOP", "b"}}), Code::wrong_type);
  EXPECT_EQ(shown(redis.call("MGET", "a", "b")), R"(["50", "51"])");
}

REDIS_TEST(Command, AScriptsSourceIsSentOnlyWhenTheServerLacksIt) {
  const RedisServer server;
  const Client redis(server.url());
  const mt::redis::Script add("return redis.call('INCRBY', KEYS[1], ARGV[1])");
  for (const int total : {5, 10, 15}) EXPECT_EQ(redis.eval<int>(add, {"n"}, 5).value(), total);
  EXPECT_EQ(server.info("cmdstat_eval"), 1);
  server.ask({"SCRIPT", "FLUSH"});
  EXPECT_EQ(redis.eval<int>(add, {"n"}, 1).value(), 16);
  // It has written before its error, so that is no refusal to be waited out.
  const mt::redis::Script liar("redis.call('INCR', KEYS[1]) return redis.error_reply('LOADING the truck')");
  EXPECT_FAILS(redis.eval(liar, {"n"}), Code::loading);
  EXPECT_EQ(redis.call<int>("GET", "n").value(), 17);
}

REDIS_TEST(Command, AReplyPastTheLimitFailsOnlyItsOwnRead) {
  const RedisServer server;
  const Client redis({.url = server.url(), .max_response = 100'000});
  ASSERT_OK(redis.call("SETRANGE", "large", 200'000, "x"));
  const auto [large, small] = mt::exec_all_task([&] { return redis.call("GET", "large"); },
                                                [&] { return redis.call("STRLEN", "large"); });
  EXPECT_FAILS(large, Errc::too_large);
  EXPECT_EQ(shown(small), "200001");
}
