// The aggregator between real clients, a real proxy and real backends.

#include <micro_thread/client/tcp.h>

#include "deployment.h"
#include "resp.h"
#include "server_kinds.h"

namespace servers {
namespace {

/// The aggregator, with Redis and echo_server behind it.
struct Site {
  explicit Site(const std::string& budget = "20s") {
    backend.start(ECHO_SERVER);
    const std::string echo = backend.address().to_string();
    front.start(AGGREGATOR, InBothModes::flags({"--redis", cache.address().to_string(), "--tcp-backend", echo,
                                                "--udp-backend", echo, "--budget", budget}));
    tell_redis({"SET", "color", "blue"});
  }

  void tell_redis(std::initializer_list<std::string_view> words) const {
    mt::tcp_sendrcv(cache.address(), resp::command(words), resp::framing(), patience).value();
  }

  ServerProcess cache{redis};
  Deployment backend;
  Deployment front;
};

constexpr std::string_view whole_answer =
    R"({"key":"color","redis":{"value":"blue"},"tcp":{"value":"color"},"udp":{"value":"color"}})";

std::string run_client(Command command) {
  command.front() = find_program(command.front()).value();
  ChildProcess client(std::move(command));
  EXPECT_EQ(client.wait(), 0) << client.output();
  return client.output();
}

/// The body, and then the status and the content type.
std::string curl(const mt::Endpoint& server, std::string_view key) {
  return run_client({"curl", "--disable", "--silent", "--show-error", "--noproxy", "*", "--max-time", "30",
                     "--write-out", "%{http_code} %{content_type}",
                     fmt::format("http://{}/lookup/{}", server, key)});
}

std::string ok(std::string_view body) { return fmt::format("{}\n200 application/json", body); }

/// wrk itself checks only the status, so a script compares each body.
void expect_wrk_gets_whole_answers(const mt::Endpoint& server) {
  const Folder folder;
  folder.write("check.lua", fmt::format(R"(function response(status, headers, body)
                                             if body ~= '{}\n' then print('wrong: ' .. body) end
                                           end)",
                                        whole_answer));
  const std::string report =
      run_client({"wrk", "-t1", "-c16", "-d1s", "--timeout", "30s", "--script", folder / "check.lua",
                  fmt::format("http://{}/lookup/color", server)});
  EXPECT_THAT(report, testing::ContainsRegex(" [1-9][0-9]* requests in"));
  EXPECT_THAT(report, testing::Not(testing::ContainsRegex("wrong|Socket errors|Non-2xx|check.lua")));
}

class Aggregator : public InBothModes {
 protected:
  void SetUp() override {
    for (const char* program : {"redis-server", "curl", "wrk", "haproxy"}) need_program(program);
  }
};
RUN_IN_BOTH_MODES(Aggregator);

TEST_P(Aggregator, CurlGetsAllThreeAnswersAndTextStaysText) {
  mt::run([] {
    const Site site;
    EXPECT_EQ(curl(site.front.address(), "color"), ok(whole_answer));
    EXPECT_EQ(curl(site.front.address(), "%22%7D%0D%0A%FF"),
              ok(fmt::format(
                  R"({{"key":{0},"redis":{{"value":null}},"tcp":{{"value":{0}}},"udp":{{"value":{0}}}}})",
                  "\"\\\"}\\r\\n\uFFFD\"")));
    site.tell_redis({"SET", "7", "[true]"});
    EXPECT_EQ(curl(site.front.address(), "7"),
              ok(R"({"key":"7","redis":{"value":"[true]"},"tcp":{"value":"7"},"udp":{"value":"7"}})"));
    site.tell_redis({"LPUSH", "list", "item"});
    EXPECT_THAT(curl(site.front.address(), "list"), testing::HasSubstr(R"("redis":{"error":"failed"})"));
  });
}

TEST_P(Aggregator, ItAnswersWithWhatArrivedInTime) {
  mt::run([] {
    Site site("1s");
    site.backend.signal_group(SIGSTOP);
    freeze(site.backend.master());
    EXPECT_EQ(
        curl(site.front.address(), "color"),
        ok(R"({"key":"color","redis":{"value":"blue"},"tcp":{"error":"late"},"udp":{"error":"late"}})"));
    site.cache.kill();
    EXPECT_EQ(curl(site.front.address(), "color"),
              R"({"key":"color","redis":{"error":"failed"},"tcp":{"error":"late"},"udp":{"error":"late"}})"
              "\n502 application/json");
    site.backend.signal_group(SIGCONT);
  });
}

TEST_P(Aggregator, WrkDrivesItDirectly) {
  mt::run([] {
    const Site site;
    expect_wrk_gets_whole_answers(site.front.address());
  });
}

TEST_P(Aggregator, WrkDrivesItThroughHaproxy) {
  mt::run([] {
    Site site;
    const ReservedPort port;
    const Folder folder;
    // With no retries, so that the proxy hides no failure.
    folder.write("haproxy.cfg", fmt::format(R"(global
  nbthread 1
  maxconn 100
listen front
  mode http
  bind {}
  retries 0
  http-reuse always
  timeout connect 30s
  timeout client 30s
  timeout server 30s
  server aggregator {}
)",
                                            port.address(), site.front.address()));
    ChildProcess proxy({find_program("haproxy").value(), "-db", "-f", folder / "haproxy.cfg"});
    ASSERT_TRUE(eventually([&] { return !proxy.running() || mt::connect(port.address(), patience); }));
    ASSERT_TRUE(proxy.running()) << proxy.output();
    expect_wrk_gets_whole_answers(port.address());
    site.front.upgrade();
    EXPECT_EQ(curl(port.address(), "color"), ok(whole_answer));
  });
}

TEST(AggregatorSample, TheConfigFileIsValid) {
  ChildProcess check({AGGREGATOR, "--config", SAMPLE_CONFIG, "--check-config"});
  EXPECT_EQ(check.wait(), 0) << check.output();
  EXPECT_THAT(check.output(), testing::HasSubstr("json"));
}

}  // namespace
}  // namespace servers
