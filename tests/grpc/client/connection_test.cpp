// How many connections there are, and how they begin and end.

#include <micro_thread/grpc/internal/channel_state.h>

#include "peer.h"

namespace {

void echo_in_a_second(PeerCall& call) {
  if (mt::sleep(1s)) Peer::echo(call);
}

void call_at_once(const ProbeClient& client, int count) {
  mt::TaskGroup<> calls;
  for (const int index : upto(count)) {
    calls.spawn([&, text = std::to_string(index)] { EXPECT_EQ(summary(client.Unary(note(text))), text); });
  }
  EXPECT_OK(calls.wait_all());
}

/// It answers a connection with `greeting`, whatever the client sends.
PeerOptions greeting_with(const std::string& greeting) {
  return {.greet = [=](PeerConnection&, mt::Stream& stream) { return stream.write_all(greeting) && hang(); }};
}

}  // namespace

MT_TEST(Connection, OneServesManyCallsAtOnce, .runs = 3) {
  const Peer peer(echo_in_a_second);
  const Stopwatch watch;
  call_at_once(peer.client(), 200);
  EXPECT_EQ(watch.elapsed(), 1s);
  EXPECT_EQ(peer.connections.size(), 1);
}

MT_TEST(Connection, MoreOpenOnlyUnderLoadAndUpToTheOption, .runs = 5) {
  const Peer peer(echo_in_a_second, {.most_streams = 2});
  const ProbeClient client = peer.client({.backend = {.connections = 3}});
  call_at_once(client, 1);
  call_at_once(client, 1);
  EXPECT_EQ(peer.connections.size(), 1);
  const Stopwatch watch;
  call_at_once(client, 12);
  EXPECT_EQ(watch.elapsed(), 2s);
  EXPECT_EQ(peer.connections.size(), 3);
}

MT_TEST(Connection, CallsPastMaxInFlightWaitInOrderInsideTheirDeadlines) {
  const Peer peer(echo_in_a_second);
  const ProbeClient client = peer.client({.backend = {.max_in_flight = 2}});
  const auto others = start([&] { call_at_once(client, 4); });
  settle();
  EXPECT_EQ(client.stats().replicas.at(0).waiting, 2);
  const auto reply = client.Unary({}, 500ms);
  ASSERT_TRUE(fails_with(reply, Errc::timed_out));
  EXPECT_FALSE(reply.error().may_have_been_sent());
  EXPECT_EQ(summary(client.Unary(note("last"))), "last");
  EXPECT_EQ(peer.calls.size(), 5);
  EXPECT_EQ(peer.connections.at(0).most_open_calls, 2);
}

MT_TEST(Connection, AnotherOpensWhenStreamsFillThePeersLimitAndClosesAfterwards) {
  const Peer peer(Peer::echo, {.most_streams = 4});
  const ProbeClient client = peer.client();
  std::vector<grpc::ClientWriter<Note, Note>> uploads;
  while (uploads.size() < 8) uploads.push_back(client.Upload().value());
  call_at_once(client, 10);
  EXPECT_EQ(peer.connections.size(), 3);
  for (auto& upload : uploads) EXPECT_OK(upload.finish());
  settle();
  EXPECT_EQ(client.stats().replicas.at(0).connections, 1);
}

MT_TEST(Connection, ThoseForStreamsAreBounded, .runs = 1) {
  const Peer peer(Peer::echo, {.most_streams = 1});
  const ProbeClient client = peer.client({.timeout = 2s});
  std::vector<grpc::ClientWriter<Note, Note>> uploads;
  while (uploads.size() < 65) uploads.push_back(client.Upload().value());
  const Stopwatch watch;
  EXPECT_EQ(outcome(client.Upload()), "wait for a connection /probe.Probe/Upload: Deadline passed");
  EXPECT_EQ(watch.elapsed(), 2s);
  uploads.pop_back();
  EXPECT_OK(client.Upload());
  EXPECT_EQ(peer.connections.size(), 65);
}

MT_TEST(Connection, AnotherOpensWhenTheIdsRunOutUnderALongStream) {
  const Peer peer;
  const ProbeClient client = peer.client();
  mt::detail::grpc::Calls::state_of(client).group().first_stream_id = INT32_MAX - 10;
  auto upload = client.Upload().value();
  call_at_once(client, 12);
  EXPECT_EQ(peer.connections.size(), 3);
  EXPECT_OK(upload.write(note("still here")));
  EXPECT_EQ(summary(upload.finish()), "still here");
  mt::sleep(10ms).value();
  EXPECT_FALSE(peer.connections[0].is_open);
}

MT_TEST(Connection, AReplicaThatIsDownFailsCallsAtOnceAndComesBackByItself) {
  const mt::Endpoint address = abstract_address();
  const ProbeClient client(address.to_string());
  const Stopwatch watch;
  for (const std::string& text :
       {outcome(client.Unary({})), outcome(client.Unary({})), outcome(client.Chat())})
    EXPECT_EQ(text, fmt::format("connect {}: Connection refused", address.to_string()));
  EXPECT_EQ(watch.elapsed(), 0s);
  mt::sleep(10s).value();
  EXPECT_TRUE(client.stats().replicas.at(0).down);
  EXPECT_LT(client.stats().connect_failures, 30);
  const Peer peer(Peer::echo, {.address = address});
  mt::sleep(1s).value();
  EXPECT_OK(client.Unary({}));
}

MT_TEST(Connection, ThatIsDroppedOrSentAwayAtOnceIsMadeAgain) {
  const Peer peer(Peer::echo, {.greet = [](PeerConnection& connection, mt::Stream&) {
                    if (connection.index == 1) connection.go_away(0);
                    return connection.index != 0;
                  }});
  EXPECT_OK(peer.client().Unary({}));
  EXPECT_EQ(peer.connections.size(), 3);
}

MT_TEST(Connection, ThatTheServerClosesWhileIdleFailsNoCall) {
  Peer peer;
  const ProbeClient client = peer.client();
  EXPECT_OK(client.Unary({}));
  peer.connections.at(0).close();
  settle();
  EXPECT_OK(client.Unary({}));
}

MT_TEST(Connection, AnErrorSaysWhatTheServerSpeaksInstead, .runs = 3) {
  const auto error_from = [](const PeerOptions& options) {
    const Peer peer(Peer::echo, options);
    const auto reply = peer.client().Unary({});
    EXPECT_FAILS(reply, Code::unavailable);
    EXPECT_THAT(outcome(reply), testing::AllOf(HasSubstr(peer.address()), Not(HasSubstr("been sent"))));
    return outcome(reply);
  };
  EXPECT_THAT(error_from(greeting_with("HTTP/1.1 400 Bad Request\r\n\r\n")), HasSubstr("speaks HTTP/1.1"));
  EXPECT_THAT(error_from(greeting_with("\x15\x03\x01")), HasSubstr("expects TLS"));
  EXPECT_THAT(error_from(greeting_with("-ERR unknown command\r\n")), HasSubstr("does not speak HTTP/2"));
  EXPECT_THAT(error_from(greeting_with("")),
              testing::AllOf(HasSubstr("start HTTP/2"), HasSubstr("timed out")));
  EXPECT_THAT(error_from({.greet = [](PeerConnection&, mt::Stream&) { return false; }}),
              HasSubstr("it may expect TLS"));
}

MT_TEST(Connection, ThatBreaksIsNeverTheCleanEndOfAStream) {
  const Peer peer([](PeerCall& call) {
    call.message("first");
    call.connection.close();
  });
  auto chat = peer.client().Chat().value();
  EXPECT_EQ(summary(chat.read()), "first");
  EXPECT_EQ(summary(chat.read()), "UNAVAILABLE");
  EXPECT_FAILS(chat.status(), Code::unavailable);
  EXPECT_THAT(outcome(chat.write({})), HasSubstr("the server closed the connection (the request may"));
}

MT_TEST(Connection, WhoseFramesAreMalformedFailsItsCallsAndIsReplaced) {
  const Peer peer(
      Peer::at_first(1, [](PeerCall& call) { call.connection.send(NGHTTP2_PING, 0, 0, "short"); }));
  const ProbeClient client = peer.client();
  EXPECT_THAT(outcome(client.Unary({})), HasSubstr("FRAME_SIZE_ERROR"));
  EXPECT_OK(client.Unary({}));
}

MT_TEST(Connection, ThatTalksButDoesNotReadIsReplacedBeforeAbandonedCallsPileUp, .runs = 1,
        .time_limit = 100s) {
  const auto talk = [](PeerConnection& connection, mt::Stream& stream) {
    if (connection.index != 0) return true;
    std::string frame = h2::Peer::bytes_of(NGHTTP2_SETTINGS, 0, 0, "");
    while (stream.write_all(frame) && mt::sleep(5ms)) frame = h2::Peer::bytes_of(99, 0, 0, "");
    return false;
  };
  const Peer peer(Peer::echo, {.greet = talk});
  const ProbeClient client = peer.client({.metadata = {{"authorization", std::string(1000, 'x')}}});
  int abandoned = 0;
  while (abandoned < 20'000 && !client.Unary({}, 1ms)) ++abandoned;
  EXPECT_LT(abandoned, 10'000);
}

MT_TEST(Keepalive, FindsADeadConnectionUnderAQuietStream, .runs = 3) {
  Peer peer([](PeerCall& call) { call.head(); });
  auto chat = peer.client({.keepalive = 60s, .keepalive_timeout = 10s}).Chat().value();
  mt::sleep(150s).value();
  EXPECT_EQ(peer.connections.at(0).pings, 2);
  peer.options.answers_pings = false;
  const Stopwatch watch;
  const auto message = chat.read();
  EXPECT_FAILS(message, Code::unavailable);
  EXPECT_THAT(outcome(message), HasSubstr("a PING had no answer"));
  EXPECT_EQ(watch.elapsed(), 40s);
}

MT_TEST(Keepalive, LeavesAnIdleConnectionAlone, .runs = 1) {
  const Peer peer;
  const ProbeClient client = peer.client({.keepalive = 60s});
  EXPECT_OK(client.Unary({}));
  mt::sleep(1h).value();
  EXPECT_OK(client.Unary({}));
  ASSERT_EQ(peer.connections.size(), 1);
  EXPECT_EQ(peer.connections[0].pings, 0);
}

MT_TEST(Keepalive, CallsThatTimeOutInSilenceReplaceADeadConnectionSoon, .runs = 3) {
  Peer peer;
  const ProbeClient client = peer.client();
  EXPECT_OK(client.Unary({}));
  settle();
  peer.options = {.answers_pings = false, .gives_credit = false};
  peer.script = [](PeerCall& call) {
    if (call.connection.index != 0) Peer::echo(call);
  };
  const Stopwatch watch;
  while (!client.Unary({}, 200ms) && watch.elapsed() < 1min) continue;
  EXPECT_LT(watch.elapsed(), 2s);
}

MT_TEST(Keepalive, ACallOutwaitsAServerThatIsTooBusyToAnswerAPing, .runs = 1) {
  const Peer peer(
      [](PeerCall& call) {
        if (mt::sleep(100s)) Peer::echo(call);
      },
      {.answers_pings = false, .gives_credit = false});
  EXPECT_OK(peer.client().Unary({}, 200s));
  ASSERT_EQ(peer.connections.size(), 1);
  EXPECT_EQ(peer.connections[0].pings, 1);
}

MT_TEST(Keepalive, SlowCallsNeverCauseMorePingsThanAStockServerAllows, .runs = 1) {
  const Peer peer(Peer::ignore, {.gives_credit = false});
  const ProbeClient client = peer.client();
  for (int left = 20; left != 0; --left) EXPECT_FAILS(client.Unary({}, 10s), Errc::timed_out);
  for (const PeerConnection& connection : peer.connections) EXPECT_LE(connection.pings, 2);
}

MT_TEST(Keepalive, TooManyPingsHalvesTheRateOfLaterConnections, .runs = 3) {
  Peer peer([](PeerCall& call) { call.head(); });
  const ProbeClient client = peer.client({.keepalive = 10s});
  for (const int pings : {8, 4, 2}) {
    auto chat = client.Chat().value();
    mt::sleep(81s).value();
    EXPECT_EQ(peer.connections.back().pings, pings);
    peer.connections.back().go_away(INT32_MAX, NGHTTP2_ENHANCE_YOUR_CALM, "too_many_pings");
    peer.connections.back().close();
    EXPECT_THAT(outcome(chat.read()), HasSubstr("too_many_pings"));
  }
}

MT_TEST(Keepalive, CallsOnASuspectConnectionDoNotHoldMaxInFlight, .runs = 3) {
  const Peer peer(Peer::at_first(2, Peer::ignore), {.answers_pings = false, .gives_credit = false});
  const ProbeClient client = peer.client({.backend = {.max_in_flight = 2}});
  const auto one = start([&] { EXPECT_FALSE(client.Unary({})); });
  const auto other = start([&] { EXPECT_FALSE(client.Unary({})); });
  settle();
  const Stopwatch watch;
  EXPECT_OK(client.Unary({}));
  EXPECT_LE(watch.elapsed(), 6s);
}

MT_TEST(Connection, FailedDialsOfLongAgoDoNotDelayItsReplacement, .runs = 3) {
  Peer peer(echo_in_a_second, {.most_streams = 1, .greet = [](PeerConnection& connection, mt::Stream&) {
                                 return connection.index == 0;
                               }});
  const ProbeClient client = peer.client({.backend = {.connections = 2}});
  call_at_once(client, 5);
  mt::sleep(1h).value();
  peer.script = Peer::echo;
  peer.options.greet = [first = peer.connections.size()](PeerConnection& connection, mt::Stream&) {
    return connection.index != first;  // As a server that restarts may drop one.
  };
  peer.connections.at(0).go_away(INT32_MAX);
  settle();
  const Stopwatch watch;
  EXPECT_OK(client.Unary({}));
  EXPECT_LE(watch.elapsed(), 10ms);
}
