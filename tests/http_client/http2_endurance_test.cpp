// What must not end a call or cut it short: a busy server, an early answer, a scheduler's stop.

#include <thread>

#include "http2_peers.h"

namespace {

/// Reads the rest of stream 1's request, and gives its size. It tops the connection's window up as it goes.
std::size_t read_upload(h2::Peer& peer) {
  std::size_t size = 0;
  while (const h2::Frame frame = peer.next_of(NGHTTP2_DATA)) {
    size += frame.payload.size();
    if (frame.ends_stream()) return size;
    if (!peer.stream.write_all(h2::Peer::bytes_of(NGHTTP2_WINDOW_UPDATE, 0, 0, h2::big_endian(1)))) break;
    mt::sleep(1ms);
  }
  return 0;
}

/// An Http2Server that the stop of the caller's scheduler does not reach.
class ServerElsewhere {
 public:
  explicit ServerElsewhere(Http2Server::Script script)
      : thread_([this, script = std::move(script)] {
          mt::run([&] {
            const Http2Server server({script});
            url_ = server.url();
            has_begun_.set();
            may_end_.wait().value();
          });
        }) {
    mt::run([&] { has_begun_.wait().value(); });
  }
  ServerElsewhere(const ServerElsewhere&) = delete;
  ServerElsewhere& operator=(const ServerElsewhere&) = delete;
  ~ServerElsewhere() { may_end_.set(); }

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  std::string url_;
  mt::Event has_begun_;
  mt::Event may_end_;
  std::jthread thread_;
};

}  // namespace

BOTH_CALLERS(VIRTUAL_TEST, Http2Endurance, AnUploadThatWasAcceptedEarlyOutlastsItsConnection) {
  for (const std::size_t size : {std::size_t{500'000}, std::size_t{8'000'000}}) {
    std::size_t received = 0;
    const Http2Server server({[&](h2::Peer& peer) {
                               peer.window_update(0, 1U << 24U);
                               reply(peer, next_request(peer).stream, "early");
                               peer.goaway(1);
                               received = read_upload(peer);
                             }},
                             {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 1U << 24U}});
    const Caller caller(has_base_url, server.url(), knowing());
    EXPECT_EQ(summary(caller.send({.method = "PUT", .body = std::string(size, 'x')})), "200 early");
    mt::sleep(5s);
    EXPECT_EQ(received, size);
    EXPECT_EQ(server.open, 0);
  }
}

VIRTUAL_TEST(Http2Endurance, OnlyAnEarlyAnswerMakesAConnectionWaitForItsServersCloseAndNotForLong) {
  for (const bool is_early : {true, false}) {
    const Http2Server server({[&](h2::Peer& peer) {
      (void)next_request(peer);
      if (!is_early) (void)peer.next_of(NGHTTP2_DATA);
      reply(peer, 1, "");
      peer.goaway(1);
      (void)hang();
    }});
    const http::Client client(knowing({.url = server.url()}));
    EXPECT_OK(client.send(
        is_early ? http::Request{.method = "PUT", .stream = [](Writer) { return mt::sleep(1s); }} : a_post));
    mt::sleep(10s);
    EXPECT_EQ(client.stats().replicas.at(0).connections, is_early ? 1 : 0);
    mt::sleep(11s);
    EXPECT_EQ(client.stats().replicas.at(0).connections, 0);
  }
}

VIRTUAL_TEST(Http2Endurance, AnIdleConnectionEndsAtOnceLongAfterAnEarlyAnswer) {
  const Http2Server server({[](h2::Peer& peer) {
    reply(peer, next_request(peer).stream, "");
    (void)hang();
  }});
  const http::Client client(knowing({.url = server.url()}));
  EXPECT_OK(client.send({.method = "PUT", .stream = [](Writer) { return mt::sleep(1s); }}));
  mt::sleep(51s);
  EXPECT_EQ(client.stats().replicas.at(0).connections, 0);
}

TEST(Http2Endurance, AnUploadThatWasAcceptedEarlyOutlastsItsScheduler) {
  constexpr std::size_t size = 200'000;
  std::size_t received = 0;
  mt::Event has_read;
  const ServerElsewhere server([&](h2::Peer& peer) {
    reply(peer, next_request(peer).stream, "early");
    peer.window_update(0, size);
    peer.window_update(1, size);
    received = read_upload(peer);
    has_read.set();
  });
  mt::run([&] {
    EXPECT_OK(
        http::Client(knowing()).send({.method = "PUT", .url = server.url(), .body = std::string(size, 'x')}));
  });
  mt::run([&] { EXPECT_OK(has_read.wait(30s)); });
  EXPECT_EQ(received, size);
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Endurance, WhitespaceAroundAHeadersValueIsTrimmed) {
  const Http2Server server({[](h2::Peer& peer) {
    reply(peer, next_request(peer).stream, "body", {{"x-padded", " \ta b\t "}, {"x-blank", " "}});
  }});
  const auto response = Caller(has_base_url, server.url(), knowing()).send(a_post);
  ASSERT_EQ(summary(response), "200 body");
  EXPECT_EQ(response->header("x-padded"), "a b");
  EXPECT_EQ(response->header("x-blank"), "");
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Endurance, AResponseMayRunFourMebibytesAheadOfAnUploadThatOpenWaitsFor) {
  constexpr std::size_t most = std::size_t{4} << 20U;
  std::size_t sent = 0;
  mt::Event is_stalled;
  const Http2Server server({[&](h2::Peer& peer) {
    peer.headers(next_request(peer).stream, {{":status", "200"}});
    std::array<std::size_t, 2> credit{1U << 20U, NGHTTP2_INITIAL_WINDOW_SIZE};
    for (h2::Frame more{.type = NGHTTP2_WINDOW_UPDATE, .payload = h2::big_endian(0)}; more && sent < 2 * most;
         more = peer.next_of(NGHTTP2_WINDOW_UPDATE, 1s)) {
      credit.at(more.stream) += more.number();
      const std::size_t size = std::ranges::min(credit);
      peer.data(1, std::string(size, 'x'));
      for (std::size_t& left : credit) left -= size;
      sent += size;
    }
    peer.data(1, "", h2::end_stream);
    is_stalled.set();
    while (peer.next()) continue;
  }});
  const auto response =
      Caller(has_base_url, server.url(), knowing()).open({.method = "PUT", .stream = [&](Writer) {
                                                            return is_stalled.wait();
                                                          }});
  ASSERT_OK(response);
  EXPECT_THAT(sent, testing::AllOf(testing::Ge(most - 65536), testing::Le(most + 65536)));
  EXPECT_EQ(read_all(response->body).value().size(), sent);
}

BOTH_CALLERS(VIRTUAL_TEST, Http2Endurance, ACallOutwaitsAServerThatIsTooBusyToAnswerAPing) {
  for (const mt::Duration idle : {1s, 1000s}) {
    const Http2Server server({[](h2::Peer& peer) {
      reply(peer, next_request(peer).stream, "");
      const std::uint32_t id = next_request(peer).stream;
      mt::sleep(100s);
      reply(peer, id, "late");
    }});
    const Caller caller(has_base_url, server.url(), knowing({.idle_timeout = 1h}));
    EXPECT_OK(caller.get("/"));
    mt::sleep(idle);
    EXPECT_EQ(summary(caller.send(a_post, 200s)), "200 late");
  }
}

TEST(Http2Endurance, ShieldedCallsFinishWhileTheirSchedulerStops) {
  for (const bool has_base_url : {true, false}) {
    mt::Event has_arrived;
    mt::Event is_stopping;
    const ServerElsewhere server([&](h2::Peer& peer) {
      const std::uint32_t id = next_request(peer).stream;
      has_arrived.set();
      if (is_stopping.wait()) reply(peer, id, "under way");
    });
    std::vector<std::string> answers;
    const auto clean_up = [&] {
      const Caller caller(has_base_url, server.url(), knowing());
      const mt::Shield shield(20s);
      answers.push_back(summary(caller.send(a_post)));
      mt::sleep(20ms);
      answers.push_back(summary(caller.send(a_post)));  // On a new connection.
    };
    mt::run([&] {
      mt::spawn_detached(clean_up).value();
      has_arrived.wait().value();
      mt::spawn_detached([&] { (void)hang(), is_stopping.set(); }).value();
      mt::yield();
    });
    EXPECT_THAT(answers, ElementsAre("200 under way", "200 /body"));
  }
}
