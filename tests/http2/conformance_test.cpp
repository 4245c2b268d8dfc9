// The MUSTs of RFC 9113 that nghttp2 leaves to a server. Each test is named for its section. Those of flow
// control and GOAWAY are in flow_test.cpp and lifecycle_test.cpp, and those of TLS in tests/tls.

#include "http2/client.h"

namespace {

using namespace h2;
using mt::HttpRequest;
using mt::HttpResponse;

Server answering(const HttpResponse& response) {
  return serve({{"*", "/{rest...}", [response](const HttpRequest&) { return response; }}});
}

Server showing(const std::string& header) {
  const auto show = [header](const HttpRequest& request) {
    HttpResponse response{.body = request.body};
    for (const auto& [name, value] : request.headers)
      response.body += name == header ? "[" + value + "]" : "";
    return response;
  };
  return serve({{"*", "/{rest...}", show}});
}

HTTP2_TEST(Rfc9113, S3_1_AnUpgradeToH2cIsIgnored) {
  const Server server = answering({});
  EXPECT_EQ(ask_line(server.address(),
                     "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\n"
                     "HTTP2-Settings: \r\n\r"),
            "HTTP/1.1 200 OK\r");
}

HTTP2_TEST(Rfc9113, S3_4_TheServersFirstFrameIsSettings) {
  const Server server = answering({});
  Peer peer(mt::connect(server.address()).value());
  peer.write(NGHTTP2_CLIENT_MAGIC);
  const Frame first = peer.next();
  EXPECT_EQ(first.type, NGHTTP2_SETTINGS);
  EXPECT_FALSE(first.has(ack));
  // Section 6.5.2: a server never turns push on.
  for (std::size_t at = 0; at < first.payload.size(); at += 6)
    EXPECT_NE(first.payload.substr(at, 6), big_endian(NGHTTP2_SETTINGS_ENABLE_PUSH, 2) + big_endian(1));
}

HTTP2_TEST(Rfc9113, S5_4_1_AConnectionErrorIsAGoawayAndThenAClose) {
  const Server server = answering({});
  const std::vector<std::pair<std::string, std::uint32_t>> faults{
      {Peer::bytes_of(NGHTTP2_DATA, 0, 0, "x"), NGHTTP2_PROTOCOL_ERROR},
      {Peer::bytes_of(NGHTTP2_PING, 0, 0, "short"), NGHTTP2_FRAME_SIZE_ERROR},
      {Peer::bytes_of(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, 3, "\x80"), NGHTTP2_COMPRESSION_ERROR},
      {Peer::bytes_of(NGHTTP2_WINDOW_UPDATE, 0, 0, big_endian(largest_window)), NGHTTP2_FLOW_CONTROL_ERROR}};
  for (const auto& [bytes, code] : faults) {
    Client client(server.address());
    EXPECT_EQ(client.get("/").status(), "200");
    client.write(bytes + std::string(100, 'x'));
    EXPECT_TRUE(client.closes(1s));
    ASSERT_EQ(client.notices.size(), 1U);
    EXPECT_EQ(client.notices[0].code(), code);
    EXPECT_GE(client.notices[0].number(), 1U);
  }
  take(1ms);
  EXPECT_EQ(server.app().stats().front().connections, 0U);
}

HTTP2_TEST(Rfc9113, S5_4_2_AResetIsNeverAnsweredWithAReset) {
  const Server server =
      serve({{"*", "/", [](const HttpRequest&) { return take(1s), HttpResponse{.body = "late"}; }}});
  Client client(server.address());
  const std::array ids{client.begin_get("/"), client.open(head_of("POST", "/"))};
  take(1ms);
  for (const std::uint32_t id : ids) client.reset(id, 0xabcd);  // Section 7: an unknown code is no different.
  EXPECT_EQ(client.get("/").body, "late");
  for (const std::uint32_t id : ids)
    EXPECT_TRUE(client.replies[id].heads.empty() && !client.replies[id].reset);
}

HTTP2_TEST(Rfc9113, S8_1_AnEarlyResponseIsFollowedByAResetWithNoError) {
  const auto early = [](const HttpRequest&) { return HttpResponse{.body = std::string(100 * kib, 'x')}; };
  const Server server = serve({{"POST", "/", early, {.stream_body = true}}});
  Client client(server.address());
  const std::uint32_t id = client.open(head_of("POST", "/"));
  client.until([&] { return client.replies[id].reset.has_value(); });
  EXPECT_TRUE(client.replies[id].is_whole);
  EXPECT_EQ(client.replies[id].body.size(), 100 * kib);
  EXPECT_EQ(client.replies[id].reset, NGHTTP2_NO_ERROR);
}

HTTP2_TEST(Rfc9113, S8_1_TrailersEndARequestAndAreNotItsHeaders) {
  const Server server = showing("role");
  Client client(server.address());
  const std::uint32_t id = client.open(head_of("POST", "/"));
  client.data(id, "body");
  client.headers(id, {{"role", "admin"}}, end_stream);
  EXPECT_EQ(client.await(id).body, "body");
}

HTTP2_TEST(Rfc9113, S8_1_1_AMalformedRequestNeverReachesAHandler) {
  const Server server = showing("a");
  Client client(server.address());
  for (const mt::HttpFields& more : std::vector<mt::HttpFields>{{{"a", "b\r\nc: d"}},
                                                                {{"a", " b"}},
                                                                {{"A", "b"}},
                                                                {{"connection", "close"}},
                                                                {{"te", "gzip"}},
                                                                {{":status", "200"}},
                                                                {{"content-length", "3"}},
                                                                {{"content-length", "5"}}}) {
    EXPECT_EQ(client.post("/", "four", more).reset, NGHTTP2_PROTOCOL_ERROR) << more[0].first;
  }
  EXPECT_EQ(server.app().stats().front().requests, 0U);
}

HTTP2_TEST(Rfc9113, S8_1_1_AResponsesLengthIsThatOfItsData) {
  const Server server = answering({.headers = {{"Content-Length", "99"}}, .body = "four"});
  Client client(server.address());
  EXPECT_EQ(client.get("/").field("content-length"), "4");
  const Reply& head = client.await(client.open(head_of("HEAD", "/"), end_stream));
  EXPECT_EQ(head.field("content-length"), "4");
  EXPECT_TRUE(head.heads[0].ends_stream());

  const auto short_stream = [](HttpResponse::Writer write) { return write("abc"); };
  const Server liar = answering({.stream = short_stream, .stream_size = 4});
  EXPECT_FALSE(Client(liar.address()).get("/").is_whole);
  for (const int status : {204, 205, 304}) {
    const Server bodiless = answering({.status = status, .body = "text"});
    EXPECT_TRUE(Client(bodiless.address()).get("/").heads.at(0).ends_stream());
  }
}

HTTP2_TEST(Rfc9113, S8_2_NamesAreLowerCaseAndValuesHaveNoOuterSpaceOrLineBreak) {
  const Server server = answering({.headers = {{"X-Mixed-Case", " \tvalue "}}});
  EXPECT_THAT(Client(server.address()).get("/").heads.at(0).fields,
              testing::Contains(testing::Pair("x-mixed-case", "value")));
  for (const mt::HttpFields& bad :
       std::vector<mt::HttpFields>{{{"a", "b\r\nc"}}, {{":path", "/"}}, {{"a b", "c"}}}) {
    const Server wrong = answering({.headers = bad});
    EXPECT_EQ(Client(wrong.address()).get("/").status(), "500");
  }
}

HTTP2_TEST(Rfc9113, S8_2_2_AResponseHasNoConnectionHeaders) {
  const mt::HttpFields banned{{"Connection", "x"},        {"Keep-Alive", "1"}, {"Proxy-Connection", "x"},
                              {"Transfer-Encoding", "x"}, {"Upgrade", "x"},    {"TE", "trailers"}};
  const Server server = answering({.headers = banned});
  Client client(server.address());
  const Reply& reply = client.get("/");
  EXPECT_EQ(reply.status(), "200");
  for (const auto& [name, value] : banned) EXPECT_EQ(reply.field(name), "none");
}

HTTP2_TEST(Rfc9113, S8_2_3_CookiesAreJoined) {
  const Server server = showing("cookie");
  EXPECT_EQ(Client(server.address()).get("/", {{"cookie", "a=1"}, {"x", "y"}, {"cookie", "b=2"}}).body,
            "[a=1; b=2]");
}

HTTP2_TEST(Rfc9113, S8_3_1_TheAuthorityOverridesHostAndHasNoUser) {
  const Server server = showing("host");
  Client client(server.address());
  EXPECT_EQ(client.get("/", {{"host", "other"}}).body, "[test]");
  mt::HttpFields head{{":method", "GET"}, {":scheme", "http"}, {":path", "/"}, {"host", "only"}};
  EXPECT_EQ(client.await(client.open(head, end_stream)).body, "[only]");
  head.back() = {":authority", "user@test"};
  // Later versions of nghttp2 reset the stream themselves.
  EXPECT_THAT(client.await(client.open(head, end_stream)).status(), testing::AnyOf("400", "none"));
}

HTTP2_TEST(Rfc9113, S8_3_2_TheStatusComesFirstAndIsNever101) {
  const Server server = answering({.status = 418, .headers = {{"a", "b"}}});
  EXPECT_THAT(Client(server.address()).get("/").heads.at(0).fields.front(), testing::Pair(":status", "418"));
  const Server switching = answering({.status = 101});
  EXPECT_EQ(Client(switching.address()).get("/").status(), "500");
}

HTTP2_TEST(Rfc9113, S8_7_ARefusedStreamWasNeverProcessed) {
  int calls = 0;
  const Server server =
      serve({{"GET", "/", [&calls](const HttpRequest&) { return ++calls, take(1s), HttpResponse(); }}},
            {"--limits.pipeline", "2"});
  Peer peer(mt::connect(server.address()).value());
  peer.begin_as_client();
  for (const std::uint32_t id : {1U, 3U, 5U}) peer.headers(id, head_of("GET", "/"), end_stream);
  Frame frame = peer.next();
  while (frame && frame.type != NGHTTP2_RST_STREAM) frame = peer.next();
  EXPECT_EQ(frame.stream, 5U);
  EXPECT_EQ(frame.code(), NGHTTP2_REFUSED_STREAM);
  take(5s);
  EXPECT_EQ(calls, 2);
}

LOAD_TEST(Rfc9113, S10_5_AClientThatSendsAndNeverReadsHoldsLittle) {
  const Server server = answering({});
  Peer peer(mt::connect(server.address()).value());
  peer.begin_as_client();
  const mt::DeadlineScope limit(5s);
  std::uint32_t id = 1;
  for (int burst = 0; burst < 400 && mt::check_interrupted(); ++burst) {
    std::string frames;
    for (int count = 0; count < 250; ++count, id += 2) frames += peer.headers_bytes(id, {{"malformed", ""}});
    peer.write(frames);
  }
  EXPECT_LT(id, 200'000U) << "the server has stopped reading";
  const mt::Shield shield;
  EXPECT_LT(metric_of(server, "mt_memory_held_bytes"), 8 * mib);
}

}  // namespace
