#include <gmock/gmock.h>
#include <micro_thread/client/tcp.h>
#include <micro_thread/sched/run.h>
#include <sys/resource.h>

#include "eventually.h"
#include "folder.h"
#include "resp.h"
#include "server_kinds.h"

namespace servers {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

/// Runs an example, checks its exit code, and returns what it wrote.
std::string run_example(Command command, int expected_status) {
  command.front() = fmt::format("{}/{}", EXAMPLES_DIR, command.front());
  ChildProcess example(std::move(command));
  EXPECT_EQ(example.wait(), expected_status) << example.output();
  return example.output();
}

TEST(Examples, TheDemoGetsEveryReplyButTheSlowOne) {
  const std::string output = run_example({"mt-demo"}, 0);
  for (const char* name : {"users/tcp", "prices/udp", "stock/udp"})
    EXPECT_THAT(output, ContainsRegex(fmt::format("{0} [^\n]* ok +{0} says hello\n", name)));
  EXPECT_THAT(output, ContainsRegex("reviews/tcp [^\n]* failed [^\n]*Deadline passed"));
  EXPECT_THAT(output, ContainsRegex("Total: [0-9]+ms"));
}

TEST(Examples, TheClassicTasksEachGetTheirOwnReply) {
  EXPECT_EQ(run_example({"classic_tasks"}, 0),
            "one -> ONE (result 0)\ntwo -> TWO (result 0)\nthree -> THREE (result 0)\n");
}

TEST(Examples, BackPressureDeliversEveryAcceptedMessageInOrder) {
  const std::string output = run_example({"back_pressure"}, 0);
  EXPECT_THAT(output,
              ContainsRegex("sent +handled +length +high water +resident KiB\n(( +[0-9]+){6}\n){10}"));
  EXPECT_THAT(output, ContainsRegex("[1-9][0-9]* accepted, [1-9][0-9]* arrived, in order"));
}

TEST(Examples, TheFrameLoopOverlapsItsHeavyServicesAndShowsTheTimesOfAllNine) {
  const std::string output = run_example({"frame_loop"}, 0);
  EXPECT_THAT(output, HasSubstr("All 9 services finished each of 100 frames"));
  EXPECT_THAT(output, ContainsRegex("side by side in [1-9][0-9]* frames"));
  EXPECT_THAT(output, ContainsRegex("running +ready +parked +messages\n([a-z]+( +[0-9.]+){4}\n){9}"));
}

TEST(Examples, TheTroubledFrameLoopLeadsToTheServiceThatBlocks) {
  const Folder folder;
  const std::string output = run_example({"frame_loop", "--trouble", folder / "trace.json"}, 0);
  EXPECT_THAT(output, HasSubstr("last branch: task "));
  EXPECT_THAT(output, ContainsRegex("drawing took [^\n]*longest wait: [0-9.]+ m?s in call icons"));
  EXPECT_THAT(folder.read("trace.json"), HasSubstr(R"("name":"icons")"));
}

#ifdef HAVE_THREE_HOPS
TEST(Examples, EachOfThreeHopsStopsAtTheClientsDeadline) {
  const std::string output = run_example({"three_hops"}, 0);
  for (const char* hop : {"first", "second", "third"})
    EXPECT_THAT(output, ContainsRegex(fmt::format("the {} hop stopped [^\n]*Deadline passed", hop)));
}
#endif

#ifdef HAVE_REDIS
TEST(Examples, RedisAndDnsShowsItsUsage) {
  EXPECT_THAT(run_example({"redis_and_dns"}, 2), HasSubstr("usage: redis_and_dns"));
}

TEST(Examples, RedisAndDnsNamesMalformedAddresses) {
  const std::string output = run_example({"redis_and_dns", "127.0.0.1", "127.0.0.1:99999"}, 1);
  EXPECT_THAT(output, ContainsRegex("redis: [^\n]*127.0.0.1: Malformed address"));
  EXPECT_THAT(output, ContainsRegex("dns: [^\n]*127.0.0.1:99999: Malformed address"));
}

class RedisAndDns : public testing::Test {
 protected:
  void SetUp() override {
    need_server(redis);
    need_server(dnsmasq);
  }
};

TEST_F(RedisAndDns, EveryReplyIsRightWithinTheUsualDescriptorLimit) {
  rlimit descriptors{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &descriptors), 0);
  descriptors.rlim_cur = std::min<rlim_t>(descriptors.rlim_cur, 1024);
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &descriptors), 0);

  mt::run([] {
    const ServerProcess cache(redis);
    const ServerProcess names(dnsmasq);
    const std::string by_name = fmt::format("localhost:{}", cache.address().port());
    const std::string output = run_example({"redis_and_dns", by_name, names.address().to_string()}, 0);
    EXPECT_THAT(output, HasSubstr("redis: 1000 of 1000 replies are right"));
    EXPECT_THAT(output, HasSubstr("dns: 1000 of 1000 replies are right"));
    EXPECT_THAT(output, ContainsRegex("pool: [0-9]{1,3} sockets opened"));
  });
}

TEST_F(RedisAndDns, AnErrorReplyFailsTheRun) {
  mt::run([] {
    const ServerProcess cache(redis);
    const ServerProcess names(dnsmasq);
    const std::string forbid_echo = resp::command({"ACL", "SETUSER", "default", "-echo"});
    ASSERT_EQ(mt::tcp_sendrcv(cache.address(), forbid_echo, resp::framing(), patience).value(), "+OK\r\n");
    EXPECT_THAT(run_example({"redis_and_dns", cache.address().to_string(), names.address().to_string()}, 1),
                HasSubstr("NOPERM"));
  });
}

TEST_F(RedisAndDns, ADeadServerIsNamedWithTheCause) {
  mt::run([] {
    ServerProcess cache(redis);
    const ServerProcess names(dnsmasq);
    cache.kill();
    EXPECT_THAT(run_example({"redis_and_dns", cache.address().to_string(), names.address().to_string()}, 1),
                HasSubstr(fmt::format("redis: connect {}: Connection refused", cache.address())));
  });
}

TEST_F(RedisAndDns, ReplicasFailsNoCallWhileOneRedisIsPausedKilledAndRestarted) {
  mt::run([] {
    const ServerProcess names(dnsmasq);
    const ServerProcess first(redis);
    ServerProcess second(redis);
    const ServerProcess third(redis);
    ChildProcess example({std::string(EXAMPLES_DIR) + "/replicas", names.address().to_string(),
                          first.address().to_string(), second.address().to_string(),
                          third.address().to_string()});
    const auto comes_to_be = [&](std::string_view states) {
      const std::size_t seen = example.output().size();
      const auto shows_it = testing::Matches(ContainsRegex(fmt::format("{} ({})", second.address(), states)));
      return eventually([&] { return shows_it(example.output().substr(seen)); });
    };
    ASSERT_TRUE(comes_to_be("up")) << example.output();
    second.pause();
    // If many calls were caught on its connection, that is replaced, and the new one's handshake hangs.
    ASSERT_TRUE(comes_to_be("ejected|down")) << example.output();
    second.kill();
    ASSERT_TRUE(comes_to_be("down")) << example.output();
    second.restart();
    ASSERT_TRUE(comes_to_be("up")) << example.output();
    second.kill();  // This time with calls under way.
    ASSERT_TRUE(comes_to_be("down")) << example.output();
    ::kill(example.pid(), SIGINT);
    EXPECT_EQ(example.wait(), 0) << example.output();
    EXPECT_THAT(example.output(),
                ContainsRegex("\n0 faults; redis: [1-9].* [1-9][0-9]* hedges.* dns: [1-9]"));
  });
}
#endif

}  // namespace
}  // namespace servers
