// How requests get past a connection that refuses them, ends or goes silent.

#include "http2_peers.h"

namespace {

void refuse_stream(h2::Peer& peer) { peer.reset(next_request(peer).stream, NGHTTP2_REFUSED_STREAM); }
void refuse_all(h2::Peer& peer) {
  while (const h2::Frame head = next_request(peer)) peer.reset(head.stream, NGHTTP2_REFUSED_STREAM);
}
void cross_with_goaway(h2::Peer& peer) {
  (void)next_request(peer);
  peer.goaway(0);
  (void)hang();
}

}  // namespace

BOTH_CALLERS(MT_TEST, Http2Fault, ARequestThatTheServerNeverSawMoves) {
  const Http2Server server({cross_with_goaway, cross_with_goaway, refuse_stream});
  EXPECT_EQ(summary(Caller(has_base_url, server.url(), knowing({.backend = {.retries = 0}})).send(a_post)),
            "200 /body");
  EXPECT_EQ(server.connections, 3);
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Fault, ItMovesOnlySoOften) {
  const Http2Server server(std::vector<Http2Server::Script>(20, cross_with_goaway));
  const auto response = Caller(has_base_url, server.url(), knowing()).send(a_post);
  EXPECT_THAT(summary(response), HasSubstr("REFUSED_STREAM"));
  EXPECT_FALSE(response.error().may_have_been_sent());
  EXPECT_EQ(server.connections, 11);
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Fault, AServerThatShedsLoadGetsPausesAndFewHandshakes) {
  const Http2Server server(std::vector<Http2Server::Script>(500, refuse_all));
  const Caller caller(has_base_url, server.url(), knowing());
  mt::exec_all_task(upto(40), [&](int /*own*/) {
    const Stopwatch watch;
    const auto response = caller.send(a_post);
    EXPECT_THAT(summary(response), HasSubstr("REFUSED_STREAM"));
    EXPECT_FALSE(response.error().may_have_been_sent());
    EXPECT_GE(watch.elapsed(), 1s);
  });
  EXPECT_LE(server.connections, 10);
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Fault, AConnectionThatRefusesEverythingIsReplaced) {
  const Http2Server server({refuse_all});
  EXPECT_EQ(summary(Caller(has_base_url, server.url(), knowing()).send(a_post)), "200 /body");
  EXPECT_EQ(server.connections, 2);
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Fault, TheFreeRepeatAvoidsEveryOldConnection) {
  for (const bool is_other_busy : {false, true}) {
    const auto die_at_reuse = [](h2::Peer& peer) {
      for (h2::Frame head = next_request(peer); head.field(":path") == "/hold"; head = next_request(peer))
        peer.headers(head.stream, {{":status", "200"}});
      ::shutdown(peer.stream.fd(), SHUT_WR);
      (void)hang();
    };
    const Http2Server server({die_at_reuse, die_at_reuse}, {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, 2}});
    const Caller caller(has_base_url, server.url(), knowing({.backend = {.retries = 0}}));
    std::array<http::BodyReader, 4> held;
    for (http::BodyReader& body : held) body = caller.open({.url = "/hold"}).value().body;
    for (http::BodyReader& body : std::span(held).first(is_other_busy ? 3 : 4)) body = {};
    EXPECT_EQ(summary(caller.get("/")), "200 /");
    EXPECT_EQ(server.connections, 3);
  }
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Fault, ACrowdGetsThroughAServerThatTakesOneRequestAConnection) {
  const RawServer server([](mt::Stream& stream) {
    h2::Peer peer(std::move(stream));
    peer.begin_as_server();
    if (!next_request(peer)) return;
    peer.goaway(1);
    reply(peer, 1, "only");
    while (peer.next()) continue;
  });
  const Caller caller(has_base_url, server.url(), knowing());
  mt::exec_all_task(upto(40), [&](int /*own*/) {
    for ([[maybe_unused]] const int n : upto(3)) EXPECT_EQ(summary(caller.send(a_post)), "200 only");
  });
}

BOTH_CALLERS(MT_TEST, Http2Fault, AGoawayLetsTheRequestsBeforeItFinish) {
  const Http2Server server({[](h2::Peer& peer) {
    for ([[maybe_unused]] const int n : upto(3)) (void)next_request(peer);
    peer.goaway(1);
    mt::sleep(1s);
    reply(peer, 1, "old");
  }});
  const Caller caller(has_base_url, server.url(), knowing());
  std::vector<std::string> answers;
  mt::exec_all_task(upto(3), [&](int /*own*/) { answers.push_back(summary(caller.send(a_post))); });
  EXPECT_THAT(answers, ElementsAre("200 /body", "200 /body", "200 old"));
  mt::sleep(1s);
  EXPECT_EQ(server.connections, 2);
  EXPECT_EQ(server.open, 1);
}

BOTH_CALLERS(MT_TEST, Http2Fault, AStreamedBodyMovesWithoutRunningTwice) {
  const Http2Server server({cross_with_goaway, [](h2::Peer& peer) {
                              (void)peer.next_of(NGHTTP2_DATA);
                              mt::sleep(1500ms);
                              peer.reset(1, NGHTTP2_REFUSED_STREAM);
                            }});
  int runs = 0;
  const auto count = [&](Writer write) {
    ++runs;
    for (const int n : upto(4)) {
      write(std::to_string(n)).value();
      mt::sleep(1s).value();
    }
    return mt::Result<void>();
  };
  EXPECT_EQ(summary(Caller(has_base_url, server.url(), knowing())
                        .send({.method = "PUT", .url = "/", .body = "a", .stream = count, .stream_size = 5})),
            "200 /a0123");
  EXPECT_EQ(runs, 1);
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Fault, AStreamedBodyThatHasGoneTooFarFailsAsUnsent) {
  const Http2Server server({[](h2::Peer& peer) {
                             peer.window_update(0, 1U << 20U);
                             while (peer.next(1s)) continue;
                             peer.reset(1, NGHTTP2_REFUSED_STREAM);
                           }},
                           {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 1U << 20U}});
  const auto response =
      Caller(has_base_url, server.url(), knowing()).send({.method = "PUT", .stream = [](Writer write) {
                                                            return write(std::string(500'000, 'x'));
                                                          }});
  EXPECT_THAT(summary(response), HasSubstr("to send it again (limit 262144)"));
  EXPECT_FALSE(response.error().may_have_been_sent());
  EXPECT_EQ(server.connections, 1);
}

BOTH_CALLERS(MT_TEST, Http2Fault, OneThatItMayHaveSeenIsRepeatedOnlyIfIdempotent) {
  const auto answer_once = [](h2::Peer& peer) {
    reply(peer, next_request(peer).stream, "first");
    (void)next_request(peer);
    ::shutdown(peer.stream.fd(), SHUT_WR);
    (void)hang();
  };
  const Http2Server server({answer_once, answer_once});
  const Caller caller(has_base_url, server.url(), knowing({.backend = {.retries = 0}}));
  EXPECT_EQ(summary(caller.get("/")), "200 first");
  EXPECT_EQ(summary(caller.get("/")), "200 first");
  EXPECT_TRUE(caller.send(a_post).error().may_have_been_sent());
  EXPECT_EQ(server.connections, 2);
}

VIRTUAL_TEST(Http2Fault, TheCallPolicyRetriesAResetAndHedgesOnTheSameConnection) {
  std::uint32_t cancelled = 0;
  const Http2Server server({[&](h2::Peer& peer) {
    peer.reset(next_request(peer).stream, NGHTTP2_INTERNAL_ERROR);
    (void)next_request(peer);
    reply(peer, next_request(peer).stream, "hedge");
    cancelled = peer.next_of(NGHTTP2_RST_STREAM).stream;
  }});
  const http::Client client(knowing({.url = server.url(), .backend = {.hedge_after = 1s}}));
  EXPECT_EQ(summary(client.get("/")), "200 hedge");
  EXPECT_EQ(summary(client.get("/")), "200 /");
  EXPECT_EQ(cancelled, 3);
  EXPECT_EQ(client.stats().retries, 1);
  EXPECT_EQ(client.stats().hedges_won, 1);
  EXPECT_EQ(server.connections, 1);
}

VIRTUAL_TEST(Http2Fault, ARefusedRequestPrefersAnotherReplica) {
  const Http2Server refusing(std::vector<Http2Server::Script>(20, refuse_all));
  const Http2Server well;
  const http::Client client(
      knowing({.backend = {.addresses = {refusing.address().to_string(), well.address().to_string()},
                           .balance = mt::Balance::round_robin}}));
  for ([[maybe_unused]] const int n : upto(4)) EXPECT_EQ(summary(client.send(a_post)), "200 /body");
  EXPECT_THAT(refusing.connections, testing::AllOf(testing::Ge(1), testing::Le(4)));
}

BOTH_CALLERS(MT_TEST, Http2Fault, AServerThatRequiresHttp1GetsIt) {
  for (const bool by_goaway : {false, true}) {
    const auto plain = FakeHttpBackend::start(
        {}, [](const ReceivedRequest& request) { return HttpReply{.body = request.body}; });
    bool is_first = true;
    const RawServer server([&](mt::Stream& stream) {
      if (std::exchange(is_first, false)) {
        h2::Peer peer(std::move(stream));
        peer.begin_as_server();
        (void)peer.next_of(NGHTTP2_DATA);
        by_goaway ? peer.goaway(0, NGHTTP2_HTTP_1_1_REQUIRED) : peer.reset(1, NGHTTP2_HTTP_1_1_REQUIRED);
        while (peer.next()) continue;
        return;
      }
      mt::Stream far = mt::connect(plain.address()).value();
      const auto pipe = [](mt::Stream& from, mt::Stream& to) {
        std::array<char, 1024> room{};
        while (const std::size_t size = from.read_some(room).value_or(0))
          (void)to.write_all({room.data(), size});
      };
      const auto back = start([&] { pipe(far, stream); });
      pipe(stream, far);
    });
    const Caller caller(has_base_url, server.url(), knowing());
    EXPECT_EQ(summary(caller.send({.method = "PUT", .stream = [](Writer write) { return write("once"); }})),
              "200 once");
    EXPECT_EQ(summary(caller.send(a_post)), "200 body");
    EXPECT_EQ(server.connections, 2);
  }
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Fault, APingFindsOutASilentConnection) {
  for (const bool waits : {true, false}) {
    bool was_pinged = false;
    const Http2Server server({[&](h2::Peer& peer) {
      reply(peer, next_request(peer).stream, "");
      while (const h2::Frame frame = peer.next()) was_pinged = was_pinged || frame.type == NGHTTP2_PING;
    }});
    const Caller caller(has_base_url, server.url(), knowing());
    EXPECT_OK(caller.get("/"));
    mt::sleep(10s);
    if (!waits) {
      EXPECT_FAILS(caller.get("/", 2s), Errc::timed_out);
      mt::sleep(6s);
    }
    const Stopwatch watch;
    EXPECT_EQ(summary(caller.get("/", 1h)), "200 /");
    EXPECT_EQ(watch.elapsed(), waits ? 330s : 0s);
    EXPECT_TRUE(was_pinged);
    EXPECT_EQ(server.connections, 2);
  }
}
