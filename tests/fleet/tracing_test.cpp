// Spans, as OpenTelemetry's own messages read them.

#include <micro_thread/http/client.h>
#include <micro_thread/net/listener.h>

#include <nlohmann/json.hpp>

#include "postgres_server.h"
#include "redis_server.h"
#include "support.h"

namespace servers {
namespace {

using nlohmann::json;

class Receiver {
 public:
  explicit Receiver(int refusals = 0) : process_({OTEL_PYTHON, "-B", RECEIVER, std::to_string(refusals)}) {
    if (!eventually([&] { return !lines().empty(); })) throw std::runtime_error(process_.output());
  }

  [[nodiscard]] Variables variables(const std::string& service, const std::string& protocol = "grpc") const {
    return {{"OTEL_EXPORTER_OTLP_ENDPOINT",
             fmt::format("http://127.0.0.1:{}", lines().at(0).at(protocol).get<int>())},
            {"OTEL_EXPORTER_OTLP_PROTOCOL", protocol},
            {"OTEL_SERVICE_NAME", service},
            {"OTEL_BSP_SCHEDULE_DELAY", "10"}};
  }

  /// Waits for so many, and gives all in the order of their starts.
  [[nodiscard]] std::vector<json> spans(std::size_t count) const {
    EXPECT_TRUE(eventually([&] { return lines().size() > count; })) << process_.output();
    std::vector<json> all = lines();
    all.erase(all.begin());
    std::ranges::sort(all, {}, [](const json& span) { return span.at("start").get<std::uint64_t>(); });
    return all;
  }

 private:
  [[nodiscard]] std::vector<json> lines() const {
    std::vector<json> all;
    std::istringstream text(process_.output());
    for (std::string line; std::getline(text, line) && !text.eof();) {
      if (line.starts_with('{')) all.push_back(json::parse(line));
    }
    return all;
  }

  ChildProcess process_;
};

class Tracing : public InBothModes {
  void SetUp() override {
    if (std::filesystem::exists(OTEL_PYTHON)) return;
    const char* message = "opentelemetry-proto was not found; with micromamba, tools/test gets it";
    if (const char* ci = std::getenv("CI"); ci != nullptr && std::string_view(ci) == "true")
      FAIL() << message;  // NOLINT(concurrency-mt-unsafe)
    GTEST_SKIP() << message;
  }
};
RUN_IN_BOTH_MODES(Tracing);

mt::http::Response visit(const Deployment& server, std::string_view path, mt::HttpFields headers = {}) {
  return mt::http::send(
             {.url = fmt::format("http://{}{}", server.address(), path), .headers = std::move(headers)})
      .value();
}

std::string tree_under(const std::vector<json>& spans, const json& parent,
                       std::size_t depth = 0) {  // NOLINT(misc-no-recursion)
  std::string text;
  for (const json& span : spans) {
    if (span.at("parent") != parent) continue;
    text += fmt::format("{:{}}{} {} {}{}\n", "", depth, span["resource"]["service.name"].get<std::string>(),
                        span["kind"].get<std::string>(), span["name"].get<std::string>(),
                        span["failed"].get<bool>() ? " failed" : "");
    text += tree_under(spans, span.at("id"), depth + 1);
  }
  return text;
}

TEST_P(Tracing, OneRequestThroughHttpTwoGrpcHopsRedisAndPostgresIsOneTree) {
  for (const char* program : {"redis-server", "initdb"}) need_program(program);
  if (IsSkipped() || HasFailure()) return;
  mt::run([] {
    const Receiver receiver;
    const RedisServer cache;
    const PostgresServer db;
    Deployment store(one_worker);
    store.start(PROBE_HOPS,
                flags({"--backends.cache.addresses", cache.address().to_string(), "--backends.db.url",
                       db.address(), "--backends.db.addresses", db.endpoint().to_string()}),
                with(receiver.variables("store")));
    Deployment middle(one_worker);
    middle.start(PROBE_HOPS, flags({"--backends.next.addresses", store.address().to_string()}),
                 with(receiver.variables("middle")));
    Deployment front(one_worker);
    front.start(PROBE_HOPS, flags({"--backends.next.addresses", middle.address().to_string()}),
                with(receiver.variables("front")));

    const std::string trace = "0af7651916cd43dd8448eb211c80319c";
    EXPECT_EQ(visit(front, "/orders/7?token=hunter2",
                    {{"traceparent", "00-" + trace + "-b7ad6b7169203331-03"},
                     {"tracestate", "a=1"},
                     {"baggage", "user=ada"}})
                  .body,
              "user=ada");
    const std::vector<json> spans = receiver.spans(10);
    ASSERT_EQ(tree_under(spans, "b7ad6b7169203331"), R"(front SERVER GET /orders/{id}
 front INTERNAL price the order
  front CLIENT helloworld.Greeter/SayHello
   middle SERVER helloworld.Greeter/SayHello
    middle CLIENT helloworld.Greeter/SayHello
     store SERVER helloworld.Greeter/SayHello
      store CLIENT SET
      store CLIENT SELECT
      store CLIENT BEGIN
      store CLIENT UPDATE failed
)");
    ASSERT_EQ(spans.size(), 10U);
    for (const json& span : spans) {
      EXPECT_EQ(span["trace"], trace);
      EXPECT_EQ(span["state"], "a=1");
      EXPECT_LE(span["start"], span["end"]);
      for (const json& child : spans) {
        if (child["parent"] != span["id"]) continue;
        EXPECT_LT(span["start"], child["start"]) << child["name"];
      }
      EXPECT_THAT(span.dump(), testing::Not(testing::HasSubstr("hunter2")));
    }
    const auto attributes = [&](std::size_t place) { return spans[place]["attributes"]; };
    EXPECT_EQ(attributes(0)["http.route"], "/orders/{id}");
    EXPECT_EQ(attributes(0)["http.response.status_code"], 200);
    EXPECT_GE(attributes(0)["mt.time.backend"], 0.04);
    EXPECT_GT(attributes(0)["mt.time.running"], 0.0);
    EXPECT_THAT(attributes(0).value("mt.time.longest_wait", ""), testing::HasSubstr("SayHello"));
    EXPECT_EQ(attributes(1)["order"], "7");
    EXPECT_EQ(attributes(2)["server.port"], middle.address().port());
    EXPECT_EQ(attributes(3)["rpc.service"], "helloworld.Greeter");
    EXPECT_EQ(attributes(3)["rpc.grpc.status_code"], 0);
    EXPECT_EQ(attributes(6)["db.system.name"], "redis");
    EXPECT_EQ(attributes(7)["db.system.name"], "postgresql");
    EXPECT_EQ(attributes(9)["db.response.status_code"], "42P01");
    store.await_log(
        fmt::format("trace_id={} span_id={} \"stored\"", trace, spans[5]["id"].get<std::string>()));
  });
}

TEST_P(Tracing, ABatchWithBadTextArrivesByEitherProtocolAfterARefusal) {
  mt::run([] {
    for (const char* protocol : {"grpc", "http/protobuf"}) {
      const Receiver receiver(1);
      Variables variables = receiver.variables("front", protocol);
      variables.insert({{"OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"},
                        {"OTEL_EXPORTER_OTLP_HEADERS", "api-key=a%20b"},
                        {"OTEL_RESOURCE_ATTRIBUTES", "zone=north%2C1, service.name=other"},
                        {"OTEL_TRACES_SAMPLER", "unheard_of"}});
      Deployment server(one_worker);
      server.start(PROBE_HOPS, flags(), with(variables));
      visit(server, "/name/a%FF%C3");
      const std::vector<json> spans = receiver.spans(2);
      ASSERT_EQ(tree_under(spans, ""),
                "front SERVER GET /name/{text}\n front INTERNAL a\uFFFD\uFFFD failed\n");
      EXPECT_EQ(spans[1]["key"], "a b");
      EXPECT_EQ(spans[1]["resource"]["zone"], "north,1");
      server.await_log("OTEL_TRACES_SAMPLER is ignored");
      EXPECT_TRUE(eventually([&] { return scrape(server, "mt_spans_exported_total") == 2; }));
    }
  });
}

TEST_P(Tracing, AStreamThatIsRefusedFailsOnlyForItsClient) {
  mt::run([] {
    const Receiver receiver;
    Deployment server(one_worker);
    server.start(PROBE_HOPS, flags(), with(receiver.variables("a")));
    EXPECT_EQ(visit(server, "/join").status, 404);
    const std::vector<json> spans = receiver.spans(3);
    ASSERT_EQ(tree_under(spans, ""),
              "a SERVER GET /join\n a CLIENT chat.Room/Join failed\n  a SERVER chat.Room/Join\n");
    EXPECT_EQ(spans[1]["attributes"]["rpc.grpc.status_code"], 5);
    EXPECT_THAT(json(spans).dump(), testing::Not(testing::HasSubstr("hunter2")));
  });
}

TEST_P(Tracing, QueuedSpansLeaveAtAStop) {
  mt::run([] {
    const Receiver receiver;
    Variables variables = receiver.variables("front");
    variables["OTEL_BSP_SCHEDULE_DELAY"] = "1000000";
    Deployment server(one_worker);
    server.start(PROBE_HOPS, flags(), with(variables));
    visit(server, "/name/last");
    server.signal(SIGTERM);
    EXPECT_EQ(server.exit_code(), 0);
    EXPECT_EQ(receiver.spans(2).size(), 2U);
  });
}

class DeadCollector : public InBothModes {};
RUN_IN_BOTH_MODES(DeadCollector);

// Its timeouts are far longer than the test's patience, so anything that waited for it would fail.
TEST_P(DeadCollector, ItCostsOnlySpans) {
  mt::run([] {
    const mt::Listener silent = mt::listen(mt::Endpoint::parse("127.0.0.1:0").value()).value();
    Deployment server(one_worker);
    server.start(PROBE_HOPS, flags({"--timeouts.stop=1000s"}),
                 with({{"OTEL_EXPORTER_OTLP_ENDPOINT", "http://" + silent.local().to_string()},
                       {"OTEL_BSP_MAX_QUEUE_SIZE", "8"},
                       {"OTEL_EXPORTER_OTLP_TIMEOUT", "1000000"},
                       {"OTEL_BSP_EXPORT_TIMEOUT", "1000000"}}));
    for (int request = 0; request < 100; ++request) ASSERT_EQ(visit(server, "/name/a").status, 200);
    EXPECT_GE(scrape(server, "mt_spans_dropped_total"), 200 - 8 - 8 - 1);
    server.signal(SIGTERM);
    EXPECT_EQ(server.exit_code(), 0);
  });
}

}  // namespace
}  // namespace servers
