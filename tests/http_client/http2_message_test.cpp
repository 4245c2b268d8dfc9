// What HTTP/2 requests look like, and what the client makes of the frames that come back.

#include "http2_peers.h"

namespace {

using Answering = std::function<void(h2::Peer& peer, std::uint32_t id)>;

/// The connection must serve the next request all the same.
mt::Result<http::Response> response_to(const Answering& answer, http::Request request = {.method = "POST"}) {
  const Http2Server server({[&](h2::Peer& peer) { answer(peer, next_request(peer).stream); }});
  const Caller caller(false, server.url(), knowing({.max_response = 10}));
  mt::Result<http::Response> response = caller.send(std::move(request));
  EXPECT_EQ(summary(caller.get("/next")), "200 /next");
  EXPECT_EQ(server.connections, 1);
  return response;
}

}  // namespace

VIRTUAL_TEST(Http2Message, ItsHeadIsInHttp2sForm) {
  h2::Frame head;
  const Http2Server server({[&](h2::Peer& peer) { reply(peer, (head = next_request(peer)).stream, ""); }});
  const http::Client client(knowing({.url = server.url("/v1"), .headers = {{"X-Own", "client"}}}));
  EXPECT_OK(client.send({.method = "PUT",
                         .url = "/a b",
                         .query = {{"q", "1"}},
                         .headers = {{"Host", "other.test"},
                                     {"X-OWN", " \tpadded "},
                                     {"Connection", "close"},
                                     {"Keep-Alive", "5"},
                                     {"Proxy-Connection", "x"},
                                     {"TE", "gzip"},
                                     {"Upgrade", "x"},
                                     {"Transfer-Encoding", "chunked"},
                                     {"Content-Length", "99"}},
                         .body = "abc"}));
  EXPECT_EQ(head.fields, (mt::HttpFields{{":method", "PUT"},
                                         {":scheme", "http"},
                                         {":authority", "other.test"},
                                         {":path", "/v1/a%20b?q=1"},
                                         {"x-own", "padded"},
                                         {"user-agent", "micro_thread"},
                                         {"accept-encoding", "gzip"},
                                         {"content-length", "3"}}));
}

VIRTUAL_TEST(Http2Message, SecretsStayOutOfTheHeaderTable) {
  for (const std::string name : {"Authorization", "Cookie", "X-Api-Key", "X-Plain"}) {
    h2::Frame head;
    const Http2Server server({[&](h2::Peer& peer) {
      for ([[maybe_unused]] const int n : upto(2)) reply(peer, (head = next_request(peer)).stream, "");
    }});
    const http::Client client(knowing({.headers = {{name, std::string(100, 'x')}}}));
    for ([[maybe_unused]] const int n : upto(2)) EXPECT_OK(client.get(server.url()));
    EXPECT_EQ(head.payload.size() > 80, name != "X-Plain") << name;
  }
}

VIRTUAL_TEST(Http2Message, InterimHeadsAndTrailersAreDropped) {
  const auto response = response_to([](h2::Peer& peer, std::uint32_t id) {
    peer.headers(id, {{":status", "103"}, {"link", "</a>"}});
    peer.headers(id, {{":status", "201"}, {"a", "b"}});
    peer.data(id, "final");
    peer.headers(id, {{"trailer", "x"}}, h2::end_stream);
  });
  ASSERT_EQ(summary(response), "201 final");
  EXPECT_EQ(response->headers, (mt::HttpFields{{"a", "b"}}));
}

VIRTUAL_TEST(Http2Message, OneWithNoBodyKeepsTheHeadersOfOne) {
  for (const bool ends_at_once : {true, false}) {
    for (const std::string status : {"200", "304"}) {
      const mt::HttpFields fields{
          {":status", status}, {"content-length", "1000"}, {"content-encoding", "gzip"}};
      const auto answer = [&](h2::Peer& peer, std::uint32_t id) {
        peer.headers(id, fields, ends_at_once ? h2::end_stream : 0);
        if (!ends_at_once && mt::sleep(1ms)) peer.data(id, "", h2::end_stream);
      };
      const auto response = response_to(answer, {.method = status == "200" ? "HEAD" : "GET"});
      ASSERT_EQ(summary(response), status + ' ');
      EXPECT_THAT(response->headers, SizeIs(2));
    }
  }
}

VIRTUAL_TEST(Http2Message, ABodyThatIsCutShortIsAnError) {
  const auto cut = [](const mt::HttpFields& head, const Answering& end) {
    return summary(response_to([&](h2::Peer& peer, std::uint32_t id) {
      peer.headers(id, head);
      peer.data(id, "part");
      end(peer, id);
    }));
  };
  const mt::HttpFields ok{{":status", "200"}};
  for (const auto code : {NGHTTP2_NO_ERROR, NGHTTP2_CANCEL, NGHTTP2_INTERNAL_ERROR, NGHTTP2_REFUSED_STREAM}) {
    EXPECT_THAT(cut(ok, [&](h2::Peer& peer, std::uint32_t id) { peer.reset(id, code); }),
                testing::AllOf(testing::StartsWith("recv 127.0.0.1"), HasSubstr(nghttp2_http2_strerror(code)),
                               HasSubstr("may have been sent")));
  }
  const auto end = [](h2::Peer& peer, std::uint32_t id) { peer.data(id, "", h2::end_stream); };
  EXPECT_THAT(cut({ok[0], {"content-length", "5"}}, end), HasSubstr("PROTOCOL_ERROR"));
  EXPECT_THAT(summary(response_to([](h2::Peer& peer, std::uint32_t id) {
                reply(peer, id, gzipped("text").substr(0, 20), {{"content-encoding", "gzip"}});
              })),
              HasSubstr("cut short"));
}

VIRTUAL_TEST(Http2Message, ABodyThatTheConnectionCutsShortStaysAnError) {
  const Http2Server server({[](h2::Peer& peer) {
    peer.headers(next_request(peer).stream, {{":status", "200"}});
    peer.data(1, "part");
    ::shutdown(peer.stream.fd(), SHUT_WR);
  }});
  const http::BodyReader body = Caller(false, server.url(), knowing()).open({}).value().body;
  EXPECT_EQ(body.read().value(), "part");
  EXPECT_FAILS(body.read(), std::errc::connection_reset);
  EXPECT_FAILS(body.read(), std::errc::connection_reset);
}

VIRTUAL_TEST(Http2Message, ItsHeadIsBounded) {
  const auto with = [](const mt::HttpFields& fields) {
    return summary(response_to([&](h2::Peer& peer, std::uint32_t id) { reply(peer, id, "", fields); }));
  };
  EXPECT_EQ(with(mt::HttpFields(6, {"long", std::string(10'000, 'x')})), "200 ");
  EXPECT_THAT(with(mt::HttpFields(7, {"long", std::string(10'000, 'x')})), HasSubstr("(limit 65536)"));
  EXPECT_THAT(with(mt::HttpFields(501, {"a", ""})), HasSubstr("too many headers (limit 500)"));
  EXPECT_THAT(summary(response_to([](h2::Peer& peer, std::uint32_t id) {
                for ([[maybe_unused]] const int n : upto(101)) peer.headers(id, {{":status", "102"}});
              })),
              HasSubstr("too many interim responses"));
}

VIRTUAL_TEST(Http2Message, ARefusalStandsWhenAResetFollowsIt) {
  const auto refuse = [](h2::Peer& peer, std::uint32_t id) {
    peer.headers(id, {{":status", "413"}});
    peer.data(id, "too much", h2::end_stream);
    peer.reset(id, NGHTTP2_NO_ERROR);
    EXPECT_EQ(peer.next_of(NGHTTP2_DATA).stream, id);
    peer.window_update(0, 1U << 20U);
  };
  EXPECT_EQ(summary(response_to(refuse, {.method = "PUT", .body = std::string(1U << 20U, 'x')})),
            "413 too much");
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Message, AnUnreadBodyHoldsUpOnlyItsStreamAndDroppingItResetsThat) {
  std::vector<h2::Frame> frames;
  const Http2Server server({[&](h2::Peer& peer) {
    peer.headers(next_request(peer).stream, {{":status", "200"}});
    peer.data(1, std::string(NGHTTP2_INITIAL_WINDOW_SIZE, 'x'));
    while (const h2::Frame frame = peer.next()) {
      if (frame.stream == 1) frames.push_back(frame);
      if (frame.type == NGHTTP2_HEADERS) reply(peer, frame.stream, std::string(60'000, 'y'));
      peer.answer(frame);
    }
  }});
  const Caller caller(has_base_url, server.url(), knowing());
  http::BodyReader body = caller.open({.url = "/"}).value().body;
  for ([[maybe_unused]] const int n : upto(30)) EXPECT_THAT(caller.get("/").value().body, SizeIs(60'000));
  EXPECT_THAT(frames, SizeIs(0));

  EXPECT_THAT(body.read().value(), SizeIs(NGHTTP2_INITIAL_WINDOW_SIZE));
  EXPECT_OK(caller.get("/"));
  body = {};
  EXPECT_OK(caller.get("/"));
  ASSERT_THAT(frames, SizeIs(2));
  EXPECT_EQ(frames[0].type, NGHTTP2_WINDOW_UPDATE);
  EXPECT_EQ(frames[1].type, NGHTTP2_RST_STREAM);
  EXPECT_EQ(server.connections, 1);
}
