// A real cluster of six nodes. It takes seconds to form, so each test tries much.

#include "support.h"

namespace {

// The tag {b} is in slot 3300, on node 0. {c} is on node 1, and {a} on node 2.
constexpr std::string_view slot_of_b = "3300";

Client client_of(servers::RedisCluster& cluster) {
  return Client({.url = cluster[0].url(), .cluster = true, .backend = {.connect_timeout = 10s}});
}

void expect_routing(servers::RedisCluster& cluster, const Client& redis) {
  std::vector<Command> writes;
  for (const int number : upto(300)) writes.emplace_back("INCRBY", fmt::format("key:{}", number), number);
  const auto written = redis.pipeline(writes);
  for (const int number : upto(300)) {
    EXPECT_EQ(shown(written.at(static_cast<std::size_t>(number))), std::to_string(number));
    EXPECT_EQ(redis.call<int>("GET", fmt::format("key:{}", number)).value(), number);
  }
  for (const std::size_t node : {0U, 1U, 2U}) EXPECT_EQ(cluster[node].info("errorstat_MOVED"), 0);
  EXPECT_EQ(shown(redis.multi({{"INCR", "{c}1"}, {"INCR", "{c}2"}})), "[1, 1]");
  EXPECT_FAILS(redis.multi({{"INCR", "a"}, {"INCR", "b"}}), Code::cross_slot);
  EXPECT_FAILS(redis.call("MGET", "a", "b"), Code::cross_slot);
  EXPECT_THAT(shown(redis.call("KEYS", "*")), HasSubstr("one node only"));
  EXPECT_EQ(shown(redis.call({"KEYS", "{c}1"}, {}, {.key = "c"})), R"(["{c}1"])");
  EXPECT_EQ(redis.eval<int>(mt::redis::Script("return redis.call('INCR', KEYS[1])"), {"{a}n"}).value(), 1);
  EXPECT_EQ(shown(redis.watch({"{a}n"}).value().commit({{"INCR", "{a}n"}})), "[2]");
}

}  // namespace

REDIS_TEST(Cluster, CommandsFindTheirSlotsAndFollowOneThatMoves) {
  servers::RedisCluster cluster;
  const Client redis = client_of(cluster);
  expect_routing(cluster, redis);

  ASSERT_OK(redis.call("MSET", "{b}moved", 1, "{b}stays", 2));
  auto popper = start([&] { return redis.call("BLPOP", "{b}jobs", 0); });
  ASSERT_COMES(cluster[0].info("blocked_clients") == 1);
  auto watching = redis.watch({"{b}stays"}).value();
  CheckedCounter counter;
  const SteadyLoad load(1, [&](int) { return counter.check(redis.call<long>("INCR", "{b}counter")); });
  ASSERT_TRUE(load.all_get_replies());

  const auto migrate = [&](std::string_view key) {
    return cluster[0].ask({"MIGRATE", "127.0.0.1", cluster[1].port(), key, "0", "30000"});
  };
  cluster[1].ask({"CLUSTER", "SETSLOT", slot_of_b, "IMPORTING", cluster.id(0)});
  cluster[0].ask({"CLUSTER", "SETSLOT", slot_of_b, "MIGRATING", cluster.id(1)});
  for (const char* key : {"{b}moved", "{b}counter"}) ASSERT_EQ(migrate(key), "+OK\r\n");
  EXPECT_THAT(shown(redis.pipeline({{"INCR", "{b}moved"}, {"INCR", "{b}stays"}, {"GET", "{b}moved"}})),
              ElementsAre("2", "3", R"("2")"));
  EXPECT_EQ(shown(redis.multi({{"INCR", "{b}moved"}})), "[3]");
  EXPECT_EQ(shown(redis.watch({"{b}moved"}).value().commit({{"INCR", "{b}moved"}})), "[4]");
  EXPECT_EQ(shown(redis.call("BLPOP", "{b}other", 0.01)), "nil");
  EXPECT_GT(cluster[0].info("errorstat_ASK"), 0);
  auto both = start([&] { return redis.call("MGET", "{b}moved", "{b}stays"); });
  ASSERT_TRUE(load.all_get_replies());

  ASSERT_EQ(migrate("{b}stays"), "+OK\r\n");
  for (const std::size_t node : {1U, 0U, 2U})
    cluster[node].ask({"CLUSTER", "SETSLOT", slot_of_b, "NODE", cluster.id(1)});
  EXPECT_EQ(shown(both.join()), R"(["4", "3"])");
  EXPECT_FAILS(watching.commit({{"SET", "{b}stays", 0}}), Code::conflict);
  ASSERT_OK(redis.call("RPUSH", "{b}jobs", "one"));
  EXPECT_EQ(shown(popper.join()), R"(["{b}jobs", "one"])");
  ASSERT_TRUE(load.all_get_replies());
  EXPECT_EQ(load.failures, 0);
  EXPECT_LT(cluster[0].info("errorstat_MOVED"), 10);
}

REDIS_TEST(Cluster, EveryReplyIsRightWhileMastersAreFailedOverKilledAndPaused) {
  servers::RedisCluster cluster;
  const Client redis = client_of(cluster);
  auto news = redis.subscribe({.channels = {"n"}, .keepalive = 100ms}).value();
  RedisLoad work(redis);
  ASSERT_TRUE(work.load.all_get_replies());

  cluster[4].ask({"CLUSTER", "FAILOVER"});
  ASSERT_COMES(cluster.is_master(4));
  ASSERT_TRUE(work.load.all_get_replies());
  cluster.await_replica(1);

  work.allow_lost_writes();
  cluster[0].kill();  // It is the only node that the client was told of.
  ASSERT_TRUE(work.load.all_get_replies());
  EXPECT_TRUE(cluster.is_master(3));

  auto popper = start([&] { return redis.call("BLPOP", "{a}jobs", 0); });
  ASSERT_COMES(cluster[2].info("blocked_clients") == 1);
  cluster[2].pause();
  ASSERT_TRUE(work.load.all_get_replies());
  EXPECT_TRUE(cluster.is_master(5));
  EXPECT_FAILS(popper.join(), Errc::closed);
  cluster[2].resume();
  ASSERT_COMES(!cluster.is_master(2));
  ASSERT_TRUE(work.load.all_get_replies());
  EXPECT_COMES(redis.call("PUBLISH", "n", "still here") && news.read(100ms));
}

REDIS_TEST(Cluster, AServerThatIsNoClusterIsNamedAsSuch) {
  const RedisServer server;
  EXPECT_THAT(shown(Client({.url = server.url(), .cluster = true}).call("GET", "a")),
              HasSubstr("cluster support disabled"));
}
