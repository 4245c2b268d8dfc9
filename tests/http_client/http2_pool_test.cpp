// Shared connections: how many there are, and how long they stay.

#include <fcntl.h>
#include <sys/resource.h>

#include "http2_peers.h"
#include "support/process.h"

namespace {

/// Gives each request an endless response.
void hold_streams(h2::Peer& peer) {
  while (const h2::Frame head = next_request(peer)) peer.headers(head.stream, {{":status", "200"}});
}

void echo_together(const Caller& caller, int callers) {
  mt::exec_all_task(upto(callers), [&](int own) {
    const std::string path = fmt::format("/{}", own);
    EXPECT_EQ(summary(caller.send({.method = "POST", .url = path, .body = "!"})), "200 " + path + '!');
  });
}

}  // namespace

BOTH_CALLERS(MT_TEST, Http2Pool, FirstCallsShareOneConnection) {
  const Http2Server server;
  echo_together(Caller(has_base_url, server.url(), knowing()), 50);
  EXPECT_EQ(server.connections, 1);
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Pool, AStuckDialHoldsUpOthersForASecond) {
  bool is_first = true;
  const RawServer server([&](mt::Stream& stream) {
    if (std::exchange(is_first, false) && !mt::sleep(2s)) return;
    h2::Peer peer(std::move(stream));
    peer.begin_as_server();
    echo_requests(peer);
  });
  const Caller caller(has_base_url, server.url(), knowing());
  auto stuck = start([&] { return caller.get("/stuck"); });
  mt::sleep(100ms);
  const Stopwatch watch;
  echo_together(caller, 10);
  EXPECT_EQ(watch.elapsed(), 900ms);
  EXPECT_EQ(summary(stuck.join()), "200 /stuck");
  EXPECT_EQ(server.connections, 2);
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Pool, CallersDoNotFailOneAfterAnother) {
  const RawServer server([](mt::Stream&) { mt::sleep(100ms); });
  const Caller caller(has_base_url, server.url(), knowing());
  const Stopwatch watch;
  mt::exec_all_task(upto(20), [&](int /*own*/) { EXPECT_FALSE(caller.get("/")); });
  EXPECT_LE(watch.elapsed(), 200ms);
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Pool, AServerThatCannotSpeakItIsNamed) {
  const auto server = FakeHttpBackend::start();
  const auto response = Caller(has_base_url, server.url(), knowing()).send(a_post);
  EXPECT_THAT(summary(response), HasSubstr("speaks HTTP/1.1, not HTTP/2"));
  EXPECT_FALSE(response.error().may_have_been_sent());
}

VIRTUAL_TEST(Http2Pool, AForwardingProxyGetsHttp1) {
  const auto proxy = FakeHttpBackend::start({}, echo_target);
  EXPECT_EQ(summary(http::Client(knowing({.proxy = proxy.url()})).get("http://a.test/")),
            "200 http://a.test/");
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Pool, AFullConnectionLeadsToAnotherWithinTheBounds) {
  for (const mt::BackendOptions& bounds : {mt::BackendOptions{.connections = 3}, {.max_in_flight = 6}}) {
    const Http2Server server({hold_streams, hold_streams, hold_streams},
                             {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, 2}});
    const Caller caller(has_base_url, server.url(), knowing({.backend = bounds}));
    std::vector<http::BodyReader> bodies;
    mt::exec_all_task(upto(6), [&](int /*own*/) { bodies.push_back(caller.open({}).value().body); });
    EXPECT_THAT(summary(caller.get("/", 1s)), HasSubstr("wait for a connection"));
    auto waiter = start([&] { return caller.open({}); });
    mt::sleep(1s);
    bodies.pop_back();
    EXPECT_OK(waiter.join());
    EXPECT_EQ(server.connections, 3);
  }
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Pool, AServerThatAllowsNoStreamIsLeftNoConnection) {
  const Http2Server server({}, {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, 0}});
  const Caller caller(has_base_url, server.url(), knowing());
  EXPECT_THAT(summary(caller.get("/")), HasSubstr("REFUSED_STREAM"));
  mt::sleep(1s);
  EXPECT_EQ(server.open, 0);
}

VIRTUAL_TEST(Http2Pool, StatsCountStreamsAndConnectionsApart) {
  const Http2Server server({hold_streams});
  const http::Client client(knowing({.url = server.url()}));
  const std::array bodies{client.open({}), client.open({}), client.open({})};
  const mt::BackendStats stats = client.stats();
  EXPECT_EQ(stats.connections_opened, 1);
  EXPECT_EQ(stats.replicas.at(0).connections, 1);
  EXPECT_EQ(stats.replicas.at(0).in_flight, 3);
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Pool, AnIdleConnectionIsBoundedInTimeAndEndsWithItsClient) {
  const Http2Server server;
  {
    const Caller caller(has_base_url, server.url(), knowing({.idle_timeout = 10s}));
    for (const auto& [pause, open] : {std::pair{9s, 1}, {9s, 1}, {11s, 0}, {1s, 1}}) {
      EXPECT_OK(caller.get("/"));
      mt::sleep(pause);
      EXPECT_EQ(server.open, open);
    }
  }
  mt::sleep(1s);
  EXPECT_EQ(server.open, 0);
}

VIRTUAL_TEST(Http2Pool, IdleConnectionsAreBoundedInNumber) {
  const std::array<Http2Server, 3> hosts{Http2Server(), Http2Server(), Http2Server()};
  const http::Client client(knowing({.max_idle = 2}));
  for (const Http2Server& host : hosts) EXPECT_OK(client.get(host.url()));
  mt::sleep(1s);
  EXPECT_EQ(std::tuple(hosts[0].open, hosts[1].open, hosts[2].open), std::tuple(0, 1, 1));
}

VIRTUAL_TEST(Http2Pool, AnIdleConnectionMakesWayWhenDescriptorsRunOut) {
  if (under_sanitizer()) GTEST_SKIP() << "a sanitizer needs descriptors of its own";
  const Http2Server old;
  mt::Listener next = mt::listen(any_port()).value();
  const http::Client client(knowing());
  EXPECT_OK(client.get(old.url()));
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit few{256, usual.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &few), 0);
  std::vector<int> others;
  for (int fd = 0; (fd = ::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) >= 0;) others.push_back(fd);
  auto call = start([&] { return summary(client.get(fmt::format("http://{}", next.local()))); });
  mt::sleep(1s);
  EXPECT_EQ(old.open, 0);
  for (const int fd : others) ::close(fd);
  EXPECT_EQ(::setrlimit(RLIMIT_NOFILE, &usual), 0);
  h2::Peer peer(next.accept(1s).value());
  peer.begin_as_server();
  reply(peer, next_request(peer).stream, "next");
  EXPECT_EQ(call.join(), "200 next");
}

VIRTUAL_TEST(Http2Pool, NewOptionsKeepItsConnectionUnlessTheyEndHttp2) {
  const Http2Server server;
  http::Client client(knowing({.url = server.url()}));
  EXPECT_OK(client.get("/"));
  ASSERT_OK(client.configure(knowing({.url = server.url(), .timeout = 1s})));
  EXPECT_OK(client.get("/"));
  EXPECT_EQ(server.connections, 1);
  ASSERT_OK(client.configure({.url = server.url(), .http2 = http::Http2::never}));
  mt::sleep(1s);
  EXPECT_EQ(server.open, 0);
}

TEST(Http2Pool, AClientAndABodyMayOutliveTheirScheduler) {
  const http::Client client(knowing());
  http::BodyReader body;
  testing::internal::CaptureStderr();
  mt::run([&] {
    const Http2Server server({hold_streams});
    body = client.open({.url = server.url()}).value().body;
  });
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");  // It names what it has had to abandon.
  EXPECT_FAILS(body.read(), Errc::wrong_scheduler);
}
