// Each route's adaptive concurrency limit, under the server's default settings.

#include <random>

#include "open_loop.h"

namespace {

constexpr int capacity = 500;

void wait_on_semaphore(mt::App& app) {
  const auto resource = app.per_worker([] { return Resource(10, 20ms); });
  serve_lines(app, [resource] { return resource->use(); });
}

/// It knows nothing of its callers' deadlines, so it also does the work that they have given up on.
void be_slow_backend(mt::App& app) {
  app.set_default("timeouts.request", "never");
  wait_on_semaphore(app);
}

Server::Describe wait_on_pool(const mt::Endpoint& backend, std::size_t connections) {
  return [=](mt::App& app) {
    app.on_start([=] { mt::configure_pool({.max_per_peer = connections}).value(); });
    serve_lines(app, [=] {
      return mt::tcp_sendrcv(backend, "go\n", mt::framing::line()).map([](const mt::Buffer&) {});
    });
  };
}

void expect_goodput(const Server::Describe& describe) {
  for (const auto& [load, least] : {std::pair(2, 0.9), std::pair(10, 0.8)}) {
    const Server server(describe, {"--timeouts.request", "500ms"});
    const OpenLoop::Counts counts = OpenLoop(server.address()).run(load * capacity, 4s);
    EXPECT_GE(counts.ok, least * capacity * 4) << load << " times the capacity";
    EXPECT_GT(counts.shed, 5 * counts.failed);
    mt::sleep(10s);
  }
}

template <class Work>
void expect_nothing_shed(Work work, mt::FunctionRef<void(OpenLoop&)> load, Flags flags = {}) {
  const Server server([&](mt::App& app) { serve_lines(app, work); }, std::move(flags));
  OpenLoop client(server.address());
  load(client);
  mt::sleep(11s);
  const mt::WorkerStats stats = server.app().stats().at(0);
  EXPECT_GT(stats.requests, 1000);
  EXPECT_EQ(stats.shed, 0);
}

}  // namespace

LOAD_TEST(Overload, HandlersThatWaitOnASemaphoreKeepItsCapacity) { expect_goodput(wait_on_semaphore); }

LOAD_TEST(Overload, SoDoThoseThatWaitOnAPool) {
  const Server backend(be_slow_backend);
  expect_goodput(wait_on_pool(backend.address(), 10));
}

LOAD_TEST(Overload, AndThoseThatWaitOnABackend) {
  const Server backend(be_slow_backend);
  expect_goodput(wait_on_pool(backend.address(), 400));
}

LOAD_TEST(Overload, GoodputLastsUnderTheDefaultDeadline) {
  const Server server(wait_on_semaphore);
  OpenLoop client(server.address());
  for (int second = 0; second < 24; ++second)
    EXPECT_GE(client.run(10 * capacity, 1s, 10ms).ok, 0.8 * capacity) << second;
}

LOAD_TEST(Overload, OnceItEndsABurstIsServedWhole) {
  const Server server(wait_on_semaphore,
                      {"--timeouts.request", "500ms", "--admin", abstract_address().to_string()});
  const std::string limit = R"(mt_route_concurrency_limit{listener="main",route="",worker="0"})";
  OpenLoop client(server.address());
  client.run(4 * capacity, 2s);
  EXPECT_NEAR(metric_of(server, limit), 175, 25);
  EXPECT_GT(metric_of(server, "mt_route_shed_total"), 2500);
  client.run(capacity / 2, 3s);
  EXPECT_EQ(metric_of(server, limit), 0);
  client.counts = {};
  client.send(230);
  mt::sleep(1s);
  EXPECT_GE(client.counts.ok, 230);
}

LOAD_TEST(Overload, ALatencyTargetTightensTheLimit) {
  const Server server(wait_on_semaphore, {"--limits.latency", "100ms"});
  OpenLoop client(server.address());
  client.run(2 * capacity, 1s);
  EXPECT_GE(client.run(2 * capacity, 2s).ok, 0.95 * 2 * capacity);
  EXPECT_LE(client.latency.percentile(99), 125ms);
}

LOAD_TEST(Overload, ARouteWhoseBackendHangsLeavesTheOthersAlone) {
  bool hangs = true;
  const Server server([&](mt::App& app) {
    serve_lines(app, [&] { return hangs ? hang() : mt::sleep(20ms); });
    serve_lines(app, [] { return mt::Result<void>(); }, "trivial");
  });
  OpenLoop flood(server.address());
  OpenLoop trivial(server.address("trivial"));
  auto flooding = start([&] { flood.run(5000, 13s, 10ms); });
  EXPECT_EQ(trivial.run(1000, 13s, 50ms).ok, 13'000);
  flooding.join();
  EXPECT_LE(server.app().stats().at(0).in_flight, 10'000);
  hangs = false;
  flood.run(5000, 500ms, 10ms);
  EXPECT_EQ(flood.run(5000, 1s, 10ms).shed, 0) << "full service, though the old requests still hang";
}

MT_TEST(Overload, EachHttpRouteHasItsOwnShare, .runs = 3) {
  const auto describe = [](mt::App& app) {
    const auto stuck = [](const mt::HttpRequest&) -> mt::Result<mt::HttpResponse> { return hang().error(); };
    app.set_default("log.file", "/dev/null");
    app.serve_http({{"GET", "/stuck/{id}", stuck},
                    {"GET", "/quick", [](const mt::HttpRequest&) { return mt::HttpResponse(); }}});
  };
  const Server server(describe, {"--limits.requests", "20", "--admin", abstract_address().to_string()});
  const auto get = [&](std::string_view path) {
    return ask_line(server.address(), fmt::format("GET {} HTTP/1.1\r\nHost: test\r\n\r", path));
  };
  mt::TaskGroup<> waiting;
  for (const int id : upto(20)) waiting.spawn([&, id] { get(fmt::format("/stuck/{}", id)); }).value();
  mt::sleep(1s);
  EXPECT_THAT(get("/stuck/more"), HasSubstr("503"));
  EXPECT_THAT(get("/quick"), HasSubstr("200"));
  EXPECT_EQ(metric_of(server, R"(mt_route_in_flight{listener="main",route="GET /stuck/{id}")"), 20);
}

LOAD_TEST(NothingIsShed, WhenHandlersAreQuick) {
  expect_nothing_shed([] { return mt::sleep(20us); }, [](OpenLoop& client) { client.run(50'000, 500ms); });
}

LOAD_TEST(NothingIsShed, WhenLatencyVariesAThousandfold) {
  std::mt19937 random(1);
  const auto work = [&] { return mt::sleep(1ms * std::pow(1000, std::uniform_real_distribution()(random))); };
  const auto load = [](OpenLoop& client) {
    for (const int rate : {50, 3000, 100, 5000}) client.run(rate, 2s);
  };
  expect_nothing_shed(work, load, {"--timeouts.request", "2s"});
}

LOAD_TEST(NothingIsShed, WhenHandlersAreLongPolls) {
  mt::Event news;
  const auto load = [&](OpenLoop& client) {
    client.run(200, 25s, 20ms);
    news.set();
    news.reset();
    client.run(400, 15s, 20ms);
  };
  expect_nothing_shed([&] { return news.wait(); }, load);
  expect_nothing_shed([] { return hang(), mt::Result<void>(); }, load);
}

LOAD_TEST(NothingIsShed, WhenHttpLongPollsAnswerTheirTimeoutWithAnErrorStatus) {
  const Server server([](mt::App& app) {
    const auto poll = [](const mt::HttpRequest&) { return mt::HttpResponse{mt::Event().wait() ? 200 : 504}; };
    app.serve_http({{"GET", "/", poll}});
  });
  mt::exec_all_task(upto(300), [&](int poller) {
    take(poller * 100ms);
    mt::Stream stream = mt::connect(server.address()).value();
    EXPECT_OK(stream.write_all("GET / HTTP/1.1\r\nHost: a\r\n\r\n"));
    mt::FrameReader reader(stream, mt::framing::line());
    EXPECT_THAT(std::string(reader.next().value_or("")), HasSubstr("504"));
  });
}

LOAD_TEST(NothingIsShed, WhenABurstWillFinishInTime) {
  Resource resource(10, 20ms);
  const auto load = [](OpenLoop& client) {
    client.run(5000, 900ms);
    mt::sleep(9s);
    for (int connection = 0; connection < 16; ++connection) client.send(300);
  };
  expect_nothing_shed([&] { return resource.use(); }, load);
}
