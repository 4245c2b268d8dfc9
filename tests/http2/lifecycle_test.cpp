// How an HTTP/2 connection ends.

#include "http2/client.h"

namespace {

using namespace h2;
using mt::HttpRequest;
using mt::HttpResponse;

const mt::HttpRoute wait_route{"GET", "/{ms}", [](const HttpRequest& request) {
                                 take(std::chrono::milliseconds(std::stoi(request.param("ms"))));
                                 return HttpResponse{.body = "done"};
                               }};

void expect_graceful_end(const Client& client, std::uint32_t last, std::size_t pings = 2) {
  ASSERT_EQ(client.notices.size(), 2 + pings);
  EXPECT_EQ(client.notices[0].type, NGHTTP2_GOAWAY);
  EXPECT_EQ(client.notices[0].number(), largest_window);
  for (std::size_t place = 1; place <= pings; ++place) EXPECT_EQ(client.notices[place].type, NGHTTP2_PING);
  EXPECT_EQ(client.notices.back().type, NGHTTP2_GOAWAY);
  EXPECT_EQ(client.notices.back().number(), last);
  EXPECT_EQ(client.notices.back().code(), NGHTTP2_NO_ERROR);
}

HTTP2_TEST(Http2End, AStopServesEveryRequestThatWasSentBeforeItsWarningArrived) {
  const Server server = serve({wait_route});
  auto path = mt::test::Proxy::tcp(server.address());
  path.delay(20ms);
  Client client(path.address());
  const auto stopping = start([&] { take(205ms), server.app().stop(); });
  for (; client.notices.empty(); take(3ms)) client.begin_get("/100");
  EXPECT_TRUE(client.closes(1s));
  for (const auto& [id, reply] : client.replies) EXPECT_EQ(reply.body, "done") << id;
  expect_graceful_end(client, client.next_id - 2);
}

HTTP2_TEST(Http2End, ARequestAfterTheLastGoawayIsNeverRun) {
  const Server server = serve({wait_route});
  Client client(server.address());
  client.answers_pings = false;
  const std::uint32_t kept = client.begin_get("/3000");
  take(1ms);
  const auto stopping = start([&] { server.app().stop(); });
  EXPECT_TRUE(client.until([&] { return client.notices.size() == 3; }, 2s));
  const std::uint32_t late = client.begin_get("/0");
  EXPECT_TRUE(client.closes());
  EXPECT_EQ(client.replies[kept].body, "done");
  EXPECT_TRUE(client.replies[late].heads.empty());
  EXPECT_EQ(server.app().stats().front().requests, 1U);
  expect_graceful_end(client, kept, 1);
}

HTTP2_TEST(Http2End, ARequestIsServedAfterTheFirstPingsAnswerAndRefusedAfterTheSecond) {
  const Server server = serve({wait_route});
  Client client(server.address());
  client.answers_pings = false;
  EXPECT_EQ(client.get("/0").body, "done");
  const auto stopping = start([&] { server.app().stop(); });
  client.until([&] { return client.notices.size() == 2; });
  client.write(Peer::bytes_of(NGHTTP2_PING, ack, 0, client.notices[1].payload));
  ASSERT_TRUE(client.until([&] { return client.notices.size() == 3; }));
  std::string bytes = client.headers_bytes(3, head_of("GET", "/1"), end_stream);
  bytes += Peer::bytes_of(NGHTTP2_PING, ack, 0, client.notices[2].payload);
  client.write(bytes + client.headers_bytes(5, head_of("GET", "/1"), end_stream));
  EXPECT_TRUE(client.closes());
  EXPECT_EQ(client.replies[3].body, "done");
  EXPECT_EQ(server.app().stats().front().requests, 2U);
  expect_graceful_end(client, 3);
}

HTTP2_TEST(Http2End, AnIdleConnectionIsToldToGo) {
  const Server server = serve({wait_route}, {"--timeouts.idle", "5s"});
  Client client(server.address());
  EXPECT_EQ(client.get("/8000").body, "done");
  EXPECT_FALSE(client.closes(4s));
  EXPECT_TRUE(client.closes(2s));
  expect_graceful_end(client, 1);
}

HTTP2_TEST(Http2End, AnOldConnectionIsToldToGoAndItsRequestsHaveTheirGrace) {
  const Server server = serve({wait_route}, {"--http2.max-age", "2s", "--http2.max-age-grace", "3s"});
  Client client(server.address());
  const Stopwatch watch;
  const std::array ids{client.begin_get("/4000"), client.begin_get("/9000")};
  client.until([&] { return !client.notices.empty(); });
  EXPECT_GE(watch.elapsed(), 1800ms);
  EXPECT_LE(watch.elapsed(), 2600ms);
  EXPECT_TRUE(client.closes(4s));
  EXPECT_EQ(client.replies[ids[0]].body, "done");
  EXPECT_FALSE(client.replies[ids[1]].is_whole);
  expect_graceful_end(client, ids[1]);
}

HTTP2_TEST(Http2End, AKeepalivePingFindsOutASilentClient) {
  bool was_cancelled = false;
  const auto wait = [&was_cancelled](const HttpRequest&) {
    was_cancelled = hang().failed_with(Errc::cancelled);
    return HttpResponse();
  };
  const Server server = serve({{"GET", "/", wait, {.timeout = 1h, .cancel_on_disconnect = true}}},
                              {"--http2.keepalive", "5s", "--http2.keepalive-timeout", "2s"});
  Client client(server.address());
  client.begin_get("/");
  EXPECT_FALSE(client.closes(18s));
  EXPECT_EQ(client.notices.size(), 3U);
  client.answers_pings = false;
  EXPECT_TRUE(client.closes(8s));
  take(1ms);
  EXPECT_TRUE(was_cancelled);
}

HTTP2_TEST(Http2End, AResponseCanAskForTheConnectionToClose) {
  const auto close = [](const HttpRequest&) { return HttpResponse{.headers = {{"Connection", "close"}}}; };
  const Server server = serve({{"GET", "/close", close}, wait_route});
  Client client(server.address());
  const std::uint32_t other = client.begin_get("/500");
  EXPECT_EQ(client.get("/close").status(), "200");
  EXPECT_TRUE(client.closes(1s));
  EXPECT_EQ(client.replies[other].body, "done");
}

HTTP2_TEST(Http2End, AClientThatLeavesAtAnyPointLeavesNothingBehind) {
  const auto echo = [](const HttpRequest& request) {
    return HttpResponse{
        .stream = [&request](HttpResponse::Writer write) { return request.stream.copy_to(write); }};
  };
  const Server server = serve({wait_route, {"POST", "/echo", echo, {.stream_body = true}}});
  for (const int steps : upto(12)) {
    Client client(server.address(), {});
    client.begin_get("/2");
    client.upload(client.open(head_of("POST", "/whole")), "part");
    client.upload(client.open(head_of("POST", "/echo")), std::string(60 * kib, 'x'));
    for (int step = 0; step < steps; ++step) steps % 2 == 0 ? take(300us) : mt::yield();
  }
  take(1s);
  const mt::WorkerStats stats = server.app().stats().front();
  EXPECT_EQ(stats.in_flight + stats.connections + stats.failed, 0U);
  EXPECT_EQ(metric_of(server, "mt_memory_held_bytes"), 0);
}

}  // namespace
