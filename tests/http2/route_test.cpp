// Routes and middleware over HTTP/2.

#include "http2/client.h"

namespace {

using namespace h2;
using mt::HttpRequest;
using mt::HttpResponse;

HttpResponse say_all(const HttpRequest& request) {
  return {.body = fmt::format("{} {} {} {}", request.method, request.target,
                              request.header("Host").value_or("-"), request.body)};
}

const mt::HttpRoute any_route{"*", "/{rest...}", say_all};

HTTP2_TEST(Http2Routes, OnePortSpeaksBothVersions) {
  const Server server = serve({any_route});
  Client client(server.address());
  const Reply& reply = client.post("/a?b=c", "body");
  EXPECT_EQ(reply.body, "POST /a?b=c test body");
  EXPECT_EQ(reply.field("content-length"), "21");
  EXPECT_EQ(reply.field("content-type"), "text/plain; charset=utf-8");
  EXPECT_THAT(reply.field("date"), testing::EndsWith(" GMT"));
  EXPECT_EQ(ask_line(server.address(), "POST / HTTP/1.0\r\n\r"), "HTTP/1.1 200 OK\r");
  EXPECT_EQ(metric_of(server, "mt_http_responses_total"), 2);
}

HTTP2_TEST(Http2Routes, ThePrefaceMayComeByteByByte) {
  const Server server = serve({any_route});
  Peer peer(mt::connect(server.address()).value());
  for (const char letter : std::string_view(NGHTTP2_CLIENT_MAGIC)) {
    peer.write({&letter, 1});
    take(1ms);
  }
  peer.settings({});
  peer.headers(1, head_of("GET", "/x"), end_stream);
  EXPECT_EQ(peer.next_of(NGHTTP2_DATA).payload, "GET /x test ");
  EXPECT_EQ(server.app().stats().front().connections, 1U);
}

HTTP2_TEST(Http2Routes, CanBeTurnedOff) {
  const Server server = serve({any_route}, {"--http2.enabled=false"});
  EXPECT_THAT(ask_line(server.address(), "PRI * HTTP/2.0\r\n\r\nSM\r\n\r"), testing::StartsWith("HTTP/1.1 "));
}

HTTP2_TEST(Http2Routes, ASlowRequestHoldsUpNoOther) {
  const Server server =
      serve({{"GET", "/slow", [](const HttpRequest&) { return take(5s), HttpResponse(); }}, any_route});
  Client client(server.address());
  const Stopwatch watch;
  const std::uint32_t slow = client.begin_get("/slow");
  EXPECT_EQ(client.get("/quick").status(), "200");
  EXPECT_LT(watch.elapsed(), 1s);
  EXPECT_EQ(client.await(slow).status(), "200");
}

HTTP2_TEST(Http2Routes, NoRequestSeesAnEarlierOnesHeaders) {
  const auto list = [](const HttpRequest& request) {
    HttpResponse response{.body = request.target};
    for (const auto& [name, value] : request.headers) response.body += fmt::format(" {}={}", name, value);
    return response;
  };
  const Server server = serve({{"*", "/{rest...}", list}});
  Client first(server.address());
  Client second(server.address());
  for (const int round : upto(4)) {
    EXPECT_EQ(first.get("/long/path", {{"authorization", "secret"}, {"b", "2"}}).body,
              "/long/path host=test authorization=secret b=2")
        << round;
    EXPECT_EQ(second.get("/", {{"a", ""}}).body, "/ host=test a=");
    EXPECT_EQ(second.await(second.open({{":method", "CONNECT"}, {":authority", "a:1"}}, end_stream)).status(),
              "400");
  }
}

HTTP2_TEST(Http2Routes, MiddlewareRefusesBeforeTheBodyIsInvited) {
  const Server server = serve([](mt::App& app) {
    app.serve_http({any_route});
    app.use(mt::http::request_id());
    app.use([](HttpRequest& request, mt::http::Next next) -> mt::Result<HttpResponse> {
      return request.header("token") ? next() : mt::http::error(401);
    });
  });
  Client client(server.address());
  const std::uint32_t refused = client.open(head_of("PUT", "/", {{"expect", "100-continue"}}));
  EXPECT_LE(client.upload(refused, std::string(mib, 'x')), 64 * kib);
  EXPECT_EQ(client.await(refused).heads.size(), 1U);
  EXPECT_EQ(client.await(refused).status(), "401");
  EXPECT_NE(client.await(refused).field("x-request-id"), "none");

  const std::uint32_t taken = client.open(head_of("PUT", "/", {{"token", "1"}, {"expect", "100-continue"}}));
  client.until([&] { return !client.replies[taken].heads.empty(); });
  EXPECT_EQ(client.replies[taken].status(), "100");
  client.upload(taken, std::string(300 * kib, 'x'), end_stream);
  EXPECT_EQ(client.await(taken).body.size(), (300 * kib) + 11);
}

HTTP2_TEST(Http2Routes, ABodyPastItsLimitGets413) {
  const Server server = serve({any_route}, {"--limits.frame", "100KiB"});
  Client client(server.address());
  EXPECT_EQ(client.await(client.open(head_of("POST", "/", {{"content-length", "102401"}}))).status(), "413");
  EXPECT_EQ(client.post("/", std::string(102401, 'x')).status(), "413");
  EXPECT_EQ(client.post("/", std::string(102400, 'x')).status(), "200");
}

HTTP2_TEST(Http2Routes, HeadersPastTheirLimitsGet431OrAReset) {
  const Server server = serve({any_route}, {"--limits.headers", "10"});
  Client client(server.address());
  EXPECT_EQ(client.get("/", mt::HttpFields(10, {"a", "b"})).status(), "431");
  EXPECT_EQ(client.get("/", mt::HttpFields(2, {"a", std::string(40 * kib, 'b')})).status(), "431");
  // Each after the first is one byte on the wire.
  EXPECT_EQ(client.get("/", mt::HttpFields(2000, {"a", std::string(2000, 'b')})).reset,
            NGHTTP2_ENHANCE_YOUR_CALM);
  EXPECT_EQ(client.get("/", mt::HttpFields(9, {"a", "b"})).status(), "200");
}

HTTP2_TEST(Http2Routes, BodiesStreamBothWaysAtOnce) {
  const auto echo = [](const HttpRequest& request) {
    return HttpResponse{
        .stream = [&request](HttpResponse::Writer write) { return request.stream.copy_to(write); }};
  };
  const Server server = serve({{"POST", "/", echo, {.stream_body = true}}});
  Client client(server.address());
  const std::uint32_t id = client.open(head_of("POST", "/"));
  client.upload(id, "first");
  EXPECT_TRUE(client.until([&] { return client.replies[id].body == "first"; }));
  client.upload(id, std::string(mib, 'x'), end_stream);
  EXPECT_TRUE(client.await(id).is_whole);
  EXPECT_EQ(client.await(id).body.size(), mib + 5);
}

HTTP2_TEST(Http2Routes, AStreamThatFailsIsResetAndNeverLooksWhole) {
  const auto fail = [](const HttpRequest&) {
    return HttpResponse{.body = "part", .stream = [](HttpResponse::Writer) -> mt::Result<void> {
                          take(1ms);
                          throw std::runtime_error("no more");
                        }};
  };
  const Server server = serve({{"GET", "/fail", fail}, any_route});
  Client client(server.address());
  const Reply& reply = client.get("/fail");
  EXPECT_EQ(reply.body, "part");
  EXPECT_FALSE(reply.is_whole);
  EXPECT_EQ(reply.reset, NGHTTP2_INTERNAL_ERROR);
  EXPECT_EQ(client.get("/").status(), "200");
}

HTTP2_TEST(Http2Routes, AResetCancelsOnlyHandlersThatAskForIt) {
  std::vector<std::string> ends;
  const auto wait = [&ends](const HttpRequest& request) -> mt::Result<HttpResponse> {
    const mt::Result<void> slept = mt::sleep(1s);
    ends.push_back(request.target + (slept ? " finished" : " cancelled"));
    if (!slept) return slept.error();
    return {};
  };
  const Server server =
      serve({{"GET", "/plain", wait}, {"GET", "/asks", wait, {.cancel_on_disconnect = true}}});
  Client client(server.address());
  const std::array ids{client.begin_get("/plain"), client.begin_get("/asks"), client.begin_get("/asks?kept")};
  take(1ms);
  client.reset(ids[0]);
  client.reset(ids[1]);
  EXPECT_EQ(client.await(ids[2]).status(), "200");
  take(1ms);
  EXPECT_THAT(ends,
              testing::UnorderedElementsAre("/asks cancelled", "/plain finished", "/asks?kept finished"));
  EXPECT_EQ(server.app().stats().front().failed, 0U);
  EXPECT_EQ(in_flight(server), 0U);
}

LOAD_TEST(Http2Routes, ResetsCannotStartMoreHandlersThanStreamsCan) {
  int running = 0;
  int most = 0;
  const auto work = [&](const HttpRequest&) {
    most = std::max(most, ++running);
    take(1s);
    --running;
    return HttpResponse();
  };
  const Server server = serve({{"GET", "/", work}}, {"--limits.pipeline", "20"});
  Client client(server.address());
  for (const int count : upto(3000)) {
    const std::uint32_t id = client.begin_get("/");
    if (count % 4 == 0) take(10us);
    client.reset(id);
  }
  EXPECT_EQ(client.get("/").status(), "200");
  EXPECT_EQ(most, 20);
}

HTTP2_TEST(Http2Routes, AWholeBodyMustComeInTimeAndAStreamedOneMustKeepComing) {
  const auto drain = [](const HttpRequest& request) -> mt::Result<HttpResponse> {
    return request.stream.copy_to([](std::string_view) { return mt::Result<void>(); }).map([] {
      return HttpResponse();
    });
  };
  const Server server =
      serve({{"POST", "/streamed", drain, {.stream_body = true}}, any_route}, {"--timeouts.read", "2s"});
  Client client(server.address());
  const std::uint32_t whole = client.open(head_of("POST", "/"));
  const std::uint32_t streamed = client.open(head_of("POST", "/streamed"));
  for (const int second : upto(5)) {
    client.upload(whole, "x");
    client.upload(streamed, "x");
    take(1s);
    EXPECT_FALSE(client.replies[streamed].is_over()) << second;
  }
  EXPECT_EQ(client.replies[whole].status(), "408");
  EXPECT_EQ(client.await(streamed, 3s).status(), "408");
  EXPECT_EQ(client.get("/").status(), "200");
}

}  // namespace
