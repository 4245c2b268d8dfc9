// The client under the call policy.

#include "http_peers.h"

namespace {

FakeHttpBackend always(const HttpReply& reply) {
  return FakeHttpBackend::start({}, [reply](const ReceivedRequest&) { return reply; });
}

http::ClientOptions group_of(std::initializer_list<mt::Endpoint> replicas, mt::BackendOptions policy = {}) {
  for (const mt::Endpoint& replica : replicas) policy.addresses.push_back(replica.to_string());
  if (policy.balance == mt::Balance::least_loaded) policy.balance = mt::Balance::round_robin;
  return {.backend = std::move(policy)};
}

void answer_all(mt::Stream& stream) {
  while (!read_head(stream).empty()) (void)stream.write_all("HTTP/1.1 204 \r\n\r\n");
}

}  // namespace

VIRTUAL_TEST(Group, SpreadsCallsAndNamesEachReplicaOrTheUrlsHost) {
  const auto one = always({});
  const auto other = always({});
  http::ClientOptions options = group_of({one.address(), other.address()});
  http::Client client(options);
  for ([[maybe_unused]] const int n : upto(10)) EXPECT_OK(client.get("/"));
  EXPECT_THAT(one.requests(), SizeIs(5));
  EXPECT_EQ(other.requests().back().header("host"), other.address().to_string());

  options.url = "http://missing.test/v1";
  ASSERT_OK(client.configure(options));
  for ([[maybe_unused]] const int n : upto(2)) EXPECT_OK(client.get("/a"));
  EXPECT_EQ(other.requests().back().header("host"), "missing.test");
  EXPECT_EQ(other.requests().back().target, "/v1/a");
  EXPECT_EQ(client.stats().calls, 12);
}

VIRTUAL_TEST(Group, ReachesAUnixSocket) {
  const RawServer server(answer_all, abstract_address());
  EXPECT_EQ(summary(http::Client(group_of({server.address()})).get("/")), "204 ");
}

VIRTUAL_TEST(Group, AKeyStaysWithOneReplica) {
  const auto one = always({.body = "one"});
  const auto other = always({.body = "other"});
  const http::Client client(group_of({one.address(), other.address()}, {.balance = mt::Balance::hash}));
  const std::string owner = summary(client.send({.key = "k"}));
  for ([[maybe_unused]] const int n : upto(5)) EXPECT_EQ(summary(client.send({.key = "k"})), owner);
}

MT_TEST(Group, AnUnwellReplicaIsRetriedAroundAndEjected, .runs = 3) {
  for (const int status : {502, 503, 504}) {
    const auto sick = always({.status = status});
    const auto well = always({.body = "well"});
    const http::Client client(group_of({sick.address(), well.address()}));
    for ([[maybe_unused]] const int n : upto(30)) EXPECT_EQ(summary(client.get("/")), "200 well");
    EXPECT_EQ(client.stats().ejections, 1);
    EXPECT_EQ(client.stats().retries, 5);
    EXPECT_EQ(sick.connections(), 1);
  }
}

VIRTUAL_TEST(Group, TheCallerGetsTheLastResponseWhenTriesRunOut) {
  const auto server = FakeHttpBackend::start({}, [count = 0](const ReceivedRequest&) mutable {
    return HttpReply{.status = 503, .body = std::to_string(++count)};
  });
  const http::Client client({.url = server.url(), .backend = {.max_in_flight = 1}});
  EXPECT_EQ(summary(client.get("/")), "503 3");
  EXPECT_EQ(summary(client.post("/", "", "")), "503 4");
  EXPECT_EQ(summary(client.send({.method = "PUT"})), "503 5");
  EXPECT_EQ(summary(client.send({.method = "PUT", .idempotent = true})), "503 8");
  EXPECT_EQ(summary(client.send({.idempotent = false})), "503 9");
  EXPECT_EQ(summary(client.send({.stream = [](Writer write) { return write("a"); }, .idempotent = true})),
            "503 10");
  EXPECT_EQ(read_all(client.open({}).value().body).value(), "13");
  EXPECT_EQ(client.stats().failed, 7);
}

VIRTUAL_TEST(Group, ARetryThatGetsNothingLeavesTheEarlierResponse) {
  const auto server = FakeHttpBackend::start({{.status = 503, .body = "busy"}, {.step = mt::test::drop()}});
  EXPECT_EQ(summary(http::Client({.url = server.url()}).get("/", 1s)), "503 busy");
}

VIRTUAL_TEST(Group, OtherStatusesAndRetryAfterAreNotRetried) {
  const auto server = FakeHttpBackend::start({{.status = 500},
                                              {.status = 429},
                                              {.status = 404},
                                              {.status = 503, .headers = {{"Retry-After", "9"}}}});
  const http::Client client({.url = server.url()});
  for (const int status : {500, 429, 404, 503}) EXPECT_EQ(client.get("/").value().status, status);
  EXPECT_EQ(client.stats().replicas.at(0).failures, 2);
}

VIRTUAL_TEST(Group, RetryAfterSparesOnlyTheReplicaThatSentIt) {
  const HttpReply later{.status = 503, .headers = {{"Retry-After", "9"}}};
  const auto requests_beside = [&](const mt::Endpoint& other) {
    const auto busy = always(later);
    const http::Client client(
        group_of({}, {.resolver = [&] { return std::vector{busy.address(), other}; }, .retries = 3}));
    EXPECT_EQ(summary(client.get("/")), "503 ");
    EXPECT_EQ(summary(client.get("/")), "503 ");
    return busy.requests().size();
  };
  EXPECT_EQ(requests_beside(abstract_address()), 2);
  const auto also_busy = always(later);
  EXPECT_EQ(requests_beside(also_busy.address()), 2);
  EXPECT_THAT(also_busy.requests(), SizeIs(2));
  const auto sick = always({.status = 503});
  EXPECT_EQ(requests_beside(sick.address()), 2);
  EXPECT_THAT(sick.requests(), SizeIs(6));
}

MT_TEST(Group, AnUnsentPostMovesPastDeadReplicas) {
  const ClosedPort closed;
  const DeafListener deaf;
  const auto well = always({});
  const http::Client client(
      group_of({closed.address(), deaf.listener.local(), well.address()}, {.retries = 0}));
  const Stopwatch watch;
  for ([[maybe_unused]] const int n : upto(6)) EXPECT_OK(client.post("/", "", "x"));
  EXPECT_THAT(well.requests(), SizeIs(6));
  EXPECT_LT(watch.elapsed(), 200ms);
}

MT_TEST(Group, AHedgeWinsAndTheLosersConnectionCloses) {
  const auto slow = always({.body = "slow", .step = mt::test::delay(1s)});
  const auto quick = always({.body = "quick"});
  const http::Client client(group_of({slow.address(), quick.address()}, {.hedge_after = 10ms}));
  for ([[maybe_unused]] const int n : upto(2)) {
    EXPECT_EQ(summary(client.get("/")), "200 quick");
    EXPECT_EQ(read_all(client.open({}).value().body).value(), "quick");
  }
  EXPECT_GE(client.stats().hedges_won, 2);
  for (const mt::ReplicaStats& replica : client.stats().replicas)
    EXPECT_EQ(replica.connections, replica.address == quick.address() ? 1 : 0);
}

MT_TEST(Group, ATryThatTimesOutIsRetried) {
  const auto server = FakeHttpBackend::start({{.step = mt::test::drop()}, {.body = "second"}});
  const http::Client client({.url = server.url(), .backend = {.try_timeout = 100ms}});
  EXPECT_EQ(summary(client.get("/")), "200 second");
}

VIRTUAL_TEST(Group, APlainCallSpawnsNothing) {
  const auto server = always({.step = mt::test::delay(1s)});
  const http::Client client({.url = server.url()});
  EXPECT_OK(client.get("/"));
  auto call = start([&] { return client.get("/"); });
  const std::size_t before = mt::scheduler_stats().micro_threads;
  mt::sleep(1ms);
  EXPECT_EQ(mt::scheduler_stats().micro_threads, before);
  EXPECT_EQ(client.stats().replicas.at(0).in_flight, 1);
  EXPECT_OK(call.join());
}

VIRTUAL_TEST(Group, RecoversWithinASecondOfItsServer) {
  const mt::Endpoint address = abstract_address();
  const http::Client client(group_of({address}));
  for ([[maybe_unused]] const int n : upto(2000)) {
    ASSERT_TRUE(client.get("/").failed_with(std::errc::connection_refused));
    mt::sleep(4ms);
  }
  EXPECT_LT(client.stats().connect_failures, 30);
  const RawServer server(answer_all, address);
  const Stopwatch watch;
  ASSERT_TRUE(eventually([&] { return client.get("/").has_value(); }));
  EXPECT_LE(watch.elapsed(), 1s);
}

VIRTUAL_TEST(Group, AnIdleClientStopsDiallingAndItsNextCallTriesAnew) {
  const mt::Endpoint address = abstract_address();
  const http::Client client(group_of({address}));
  EXPECT_FAILS(client.get("/"), std::errc::connection_refused);
  mt::sleep(1h);
  EXPECT_EQ(client.stats().connect_failures, 1);
  const RawServer server(answer_all, address);
  EXPECT_OK(client.get("/"));
}

MT_TEST(Group, NewOptionsKeepConnectionsAndLetCallsFinish) {
  const auto old = always({.body = "old", .step = mt::test::delay(1s)});
  const auto next = always({.body = "next"});
  http::Client client({.url = old.url()});
  EXPECT_OK(client.get("/"));
  EXPECT_FAILS(client.configure({.url = old.url(), .backend = {.budget = -1}}), std::errc::invalid_argument);
  ASSERT_OK(client.configure({.url = old.url(), .headers = {{"A", "1"}}}));
  auto call = start([&] { return client.get("/"); });
  mt::sleep(1ms);
  ASSERT_OK(client.configure({.url = next.url(), .headers = {{"A", "2"}}}));
  EXPECT_EQ(summary(client.get("/")), "200 next");
  EXPECT_EQ(summary(call.join()), "200 old");
  EXPECT_EQ(old.requests().back().header("a"), "1");
  EXPECT_EQ(old.connections(), 1);
}

VIRTUAL_TEST(Group, NewHeadersDoNotReachTheReplicasThatANewNameReplaces) {
  for (const bool is_in_one_step : {true, false}) {
    const auto old = always({});
    http::Client client({.headers = {{"Key", "old"}}, .backend = group_of({old.address()}).backend});
    EXPECT_OK(client.get("/"));
    const mt::BackendOptions typo{.addresses = {"missing.test:80"}};
    if (!is_in_one_step) client.configure({.headers = {{"Key", "old"}}, .backend = typo}).value();
    ASSERT_OK(client.configure({.headers = {{"Key", "new"}}, .backend = typo}));
    EXPECT_FAILS(client.get("/"), Errc::unresolved);
    EXPECT_THAT(old.requests(), SizeIs(1));
  }
}

VIRTUAL_TEST(Group, OldHeadersDoNotReachNewReplicasInARetry) {
  const auto old = FakeHttpBackend::start({{.status = 503, .step = mt::test::delay(1s)}}, echo_target);
  const auto next = always({});
  const auto options = [](const FakeHttpBackend& server, const char* key) {
    return http::ClientOptions{.headers = {{"Key", key}},
                               .backend = {.resolver = [&server] { return std::vector{server.address()}; }}};
  };
  http::Client client(options(old, "old"));
  auto call = start([&] { return client.get("/a"); });
  mt::sleep(1ms);
  ASSERT_OK(client.configure(options(next, "new")));
  EXPECT_OK(client.get("/"));
  EXPECT_EQ(summary(call.join()), "200 /a");
  EXPECT_THAT(next.requests(), SizeIs(1));
}

VIRTUAL_TEST(Group, NewHeadersOrNewAddressesAloneKeepConnections) {
  const auto server = always({});
  http::ClientOptions options = group_of({server.address()});
  http::Client client(options);
  EXPECT_OK(client.get("/"));
  options.headers = {{"Key", "new"}};
  ASSERT_OK(client.configure(options));
  options.backend.addresses.push_back(abstract_address().to_string());
  ASSERT_OK(client.configure(options));
  EXPECT_OK(client.get("/"));
  EXPECT_EQ(server.connections(), 1);
}
VIRTUAL_TEST(HttpClient, OnlyATimeoutThatWasSetShortensTheCallersDeadline) {
  const auto server = always({.step = mt::test::delay(1min)});
  const http::Client client(server.url());
  EXPECT_FAILS(client.get("/"), Errc::timed_out);
  const mt::DeadlineScope patient(5min);
  EXPECT_OK(client.get("/"));
  const http::Client hasty({.url = server.url(), .timeout = 1s});
  EXPECT_FAILS(hasty.get("/"), Errc::timed_out);
  EXPECT_OK(hasty.get("/", 2min));
}

VIRTUAL_TEST(HttpClient, CopiesShareConnectionsAndOptions) {
  const auto server = mt::test::FakeHttpBackend::start();
  const http::Client first(server.url());
  http::Client second = first;
  ASSERT_OK(first.get("/"));
  ASSERT_OK(second.configure({.url = server.url("/v2")}));
  ASSERT_OK(first.get("/a"));
  EXPECT_EQ(server.requests().back().target, "/v2/a");
  EXPECT_EQ(server.connections(), 1);
}
