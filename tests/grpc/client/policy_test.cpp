// The call policy: which calls are moved, retried and hedged, and what counts against a replica.

#include "peer.h"

namespace {

Peer::Script fail_with(Code code, const mt::HttpFields& trailers = {}) {
  return [=](PeerCall& call) { call.status(code, trailers); };
}

void refuse(PeerCall& call) { call.reset(NGHTTP2_REFUSED_STREAM); }
void go_away_before(PeerCall& call) { call.connection.go_away(call.id < 3 ? 0 : call.id - 2); }
void drop_connection(PeerCall& call) { call.connection.close(); }

ProbeClient client_of_both(const Peer& one, const Peer& other, mt::BackendOptions policy = {}) {
  policy.addresses = {one.address()};
  policy.balance = mt::Balance::round_robin;
  return other.client({.backend = std::move(policy)});
}

mt::Result<Note> upload_two(const ProbeClient& client, const grpc::CallOptions& options = {}) {
  auto upload = client.Upload({}, options);
  if (!upload) return upload.error();
  (void)upload->write(note("a"));  // `finish` has any failure.
  (void)upload->write(note("b"));
  return upload->finish();
}

}  // namespace

MT_TEST(Move, ACallThatTheServerNeverSawIsSentAgainAtNoCost) {
  for (const auto turn_away : {refuse, go_away_before}) {
    const Peer peer([=](PeerCall& call) { call.index % 3 < 2 ? turn_away(call) : Peer::echo(call); });
    const ProbeClient client = peer.client({.backend = {.retries = 0, .budget = 0, .budget_burst = 0}});
    EXPECT_EQ(summary(client.Unary(note("once"))), "once");
    EXPECT_EQ(summary(upload_two(client)), "ab");
    EXPECT_EQ(summary(client.Download(note("asked")).value().read()), "asked");
    EXPECT_EQ(client.stats().moves, 6);
    EXPECT_EQ(client.stats().failed, 0);
  }
}

MT_TEST(Move, AServerThatRefusesForEverFailsTheCallAsUnsent, .runs = 5) {
  for (const auto turn_away : {refuse, go_away_before}) {
    const Peer peer(turn_away);
    const ProbeClient client = peer.client();
    for (const auto& reply : {client.Safe({}), upload_two(client)}) {
      ASSERT_TRUE(fails_with(reply, Code::unavailable));
      EXPECT_FALSE(reply.error().may_have_been_sent());
    }
    EXPECT_EQ(peer.calls.size(), 12);
  }
}

MT_TEST(Move, ARefusalAfterTheServersHeadersIsNotBelieved) {
  const Peer peer([](PeerCall& call) {
    call.head();
    refuse(call);
  });
  const auto reply = peer.client().Unary({});
  ASSERT_TRUE(fails_with(reply, Code::unavailable));
  EXPECT_TRUE(reply.error().may_have_been_sent());
  EXPECT_EQ(peer.calls.size(), 1);
}

MT_TEST(Move, AGoawayKeepsTheCallsThatItCoversAndMovesTheRest) {
  Peer peer(Peer::at_first(4, Peer::ignore));
  const ProbeClient client = peer.client();
  mt::TaskGroup<> calls;
  for (const int index : upto(4)) {
    calls.spawn([&, text = std::to_string(index)] { EXPECT_EQ(summary(client.Unary(note(text))), text); });
  }
  settle();
  peer.connections.at(0).go_away(peer.calls.at(1).id);
  mt::sleep(1s).value();
  EXPECT_EQ(peer.calls.size(), 6);
  Peer::echo(peer.calls[0]);
  Peer::echo(peer.calls[1]);
  EXPECT_OK(calls.wait_all());
}

MT_TEST(Move, AStreamMovesWhileNobodyWaitsOnIt) {
  Peer first(Peer::ignore);
  const Peer second;
  auto upload = client_of_both(first, second).Upload().value();
  EXPECT_OK(upload.write(note("a")));
  settle();
  go_away_before(first.calls.at(0));
  settle();
  EXPECT_THAT(second.calls.at(0).texts(), ElementsAre("a"));
  EXPECT_OK(upload.write(note("b")));
  EXPECT_EQ(summary(upload.finish()), "ab");
}

MT_TEST(Move, OneGoawayMovesThousandsOfStreams, .runs = 1, .time_limit = 100s) {
  Peer peer(Peer::ignore, {.most_streams = 10'000});
  const ProbeClient client = peer.client();
  std::vector<grpc::ClientWriter<Note, Note>> uploads;
  while (uploads.size() < 3000) uploads.push_back(client.Upload().value());
  settle();
  peer.connections.at(0).go_away(0);
  mt::sleep(1s).value();
  EXPECT_EQ(peer.connections.at(1).open_calls, uploads.size());
}

MT_TEST(Move, AStreamWithNoDeadlineWaitsInLineOnlyForTheTimeout, .runs = 3) {
  for (const std::uint32_t room : {0U, 1U}) {
    Peer peer(Peer::at_first(1, Peer::ignore));
    auto upload = peer.client({.timeout = 2s}).Upload().value();
    mt::sleep(1min).value();
    peer.options.most_streams = room;
    go_away_before(peer.calls.at(0));
    const Stopwatch watch;
    if (room != 0) mt::sleep(1min).value();
    EXPECT_EQ(summary(upload.finish(1h)), room != 0 ? "" : "DEADLINE_EXCEEDED");
    EXPECT_EQ(watch.elapsed(), room != 0 ? 60s : 2s);
  }
}

MT_TEST(Move, AStreamThatHasMovedLeavesASilentReplica, .runs = 3) {
  Peer first(Peer::ignore);
  const Peer silent(Peer::echo, {.greet = [](PeerConnection&, mt::Stream&) { return hang().has_value(); }});
  const Peer good;
  ProbeClient client = first.client();
  auto upload = client.Upload().value();
  EXPECT_OK(client.configure({.backend = {.addresses = {silent.address()}}}));
  settle();
  go_away_before(first.calls.at(0));
  settle();
  EXPECT_OK(client.configure({.backend = {.addresses = {silent.address(), good.address()}}}));
  const Stopwatch watch;
  EXPECT_OK(upload.finish());
  EXPECT_LT(watch.elapsed(), 200ms);
}

MT_TEST(Move, AStreamIsReplayedOnlyUpToItsBound, .runs = 2) {
  for (const std::size_t pieces : {25U, 27U}) {
    const Peer peer(Peer::at_first(1, [](PeerCall& call) {
      if (call.wait_for_end()) refuse(call);
    }));
    auto upload = peer.client().Upload().value();
    for (std::size_t sent = 0; sent < pieces; ++sent) EXPECT_OK(upload.write(note(std::string(10'000, 'x'))));
    EXPECT_TRUE(summary(upload.finish()) == (pieces == 25 ? std::string(250'000, 'x') : "UNAVAILABLE"));
  }
}

MT_TEST(Move, CallsLeaveAReplicaThatIsDownOrSilent) {
  const Peer silent(Peer::echo, {.greet = [](PeerConnection&, mt::Stream&) { return hang().has_value(); }});
  const Peer good;
  for (const std::string& bad : {abstract_address().to_string(), silent.address()}) {
    const grpc::ClientOptions options{.backend = {.addresses = {bad}, .balance = mt::Balance::round_robin}};
    const Stopwatch watch;
    EXPECT_EQ(summary(good.client(options).Unary(note("a"))), "a");
    EXPECT_EQ(summary(upload_two(good.client(options))), "ab");
    EXPECT_LT(watch.elapsed(), 200ms);
  }
}

MT_TEST(Retry, OnlyAnIdempotentCallIsTriedAgainAfterUnavailableOrABreak) {
  for (const Peer::Script& mishap : {fail_with(Code::unavailable), Peer::Script(drop_connection)}) {
    const auto after_one = [&](const auto& call) {
      const Peer peer(Peer::at_first(1, mishap));
      const mt::Result<Note> reply = call(peer.client());
      EXPECT_TRUE(reply || reply.error().may_have_been_sent());
      return summary(reply);
    };
    const Note hello = note("hello");
    EXPECT_EQ(after_one([&](const auto& to) { return to.Safe(hello); }), "hello");
    EXPECT_EQ(after_one([&](const auto& to) { return to.Unary(hello); }), "UNAVAILABLE");
    EXPECT_EQ(after_one([&](const auto& to) { return to.Unary(hello, {}, {.idempotent = true}); }), "hello");
    EXPECT_EQ(after_one([&](const auto& to) { return to.Safe(hello, {}, {.idempotent = false}); }),
              "UNAVAILABLE");
    EXPECT_EQ(after_one([&](const auto& to) { return upload_two(to); }), "UNAVAILABLE");
    EXPECT_EQ(after_one([&](const auto& to) { return upload_two(to, {.idempotent = true}); }), "ab");
  }
}

MT_TEST(Retry, NoOtherStatusIsTriedAgainNorOneThatPushesBack, .runs = 2) {
  const auto tries_after = [](const Peer::Script& script) {
    const Peer peer(script);
    EXPECT_FALSE(peer.client().Safe({}));
    return peer.calls.size();
  };
  for (const int code : std::views::iota(1, 17))
    EXPECT_EQ(tries_after(fail_with(static_cast<Code>(code))), code == 14 ? 3 : 1) << code;
  for (const char* pushback : {"-1", "5000", "junk"})
    EXPECT_EQ(tries_after(fail_with(Code::unavailable, {{"grpc-retry-pushback-ms", pushback}})), 1);
}

MT_TEST(Retry, TheLastTrysStatusAndMetadataAreTheResult) {
  const Peer peer([](PeerCall& call) {
    const std::string number = std::to_string(call.index);
    if (call.index != 4) call.status(Code::unavailable, {{"grpc-message", number}, {"try", number}});
  });
  const ProbeClient client = peer.client();
  grpc::ReplyInfo info;
  EXPECT_EQ(client.Safe({}, {}, {.info = &info}).error().peer_message(), "2");
  EXPECT_EQ(info.trailers, (grpc::Metadata{{"try", "2"}}));
  EXPECT_FAILS(client.Safe({}, 1s, {.info = &info}), Errc::timed_out);
  EXPECT_TRUE(info.trailers.empty());
}

MT_TEST(Retry, TheBudgetBoundsCallsAndStreams, .runs = 2) {
  const Peer peer(fail_with(Code::unavailable));
  const ProbeClient client = peer.client({.backend = {.budget = 0, .budget_burst = 3}});
  for (int left = 5; left != 0; --left) {
    EXPECT_FAILS(client.Safe({}), Code::unavailable);
    EXPECT_FAILS(upload_two(client, {.idempotent = true}), Code::unavailable);
  }
  EXPECT_EQ(peer.calls.size(), 13);
}

MT_TEST(Hedge, OvertakesOnOneConnectionAndCancelsTheLoser) {
  const Peer peer([](PeerCall& call) {
    call.head({{"try", std::to_string(call.index)}});
    if (call.index == 1) Peer::echo(call);
  });
  const ProbeClient client = peer.client({.backend = {.hedge_after = 20ms}});
  const Stopwatch watch;
  grpc::ReplyInfo info;
  EXPECT_EQ(summary(client.Safe(note("quick"), {}, {.info = &info})), "quick");
  EXPECT_EQ(watch.elapsed(), 20ms);
  EXPECT_EQ(info.headers.get("try"), "1");
  settle();
  EXPECT_EQ(peer.calls.at(0).reset_with, NGHTTP2_CANCEL);
  EXPECT_FAILS(client.Unary({}, 1s), Errc::timed_out);
  EXPECT_EQ(client.stats().hedges, 1);
}

MT_TEST(Health, AServersFailuresEjectItButACallersMistakesDoNot, .runs = 2) {
  for (const auto& [code, ejections] : {std::pair{Code::unavailable, 1},
                                        {Code::internal, 1},
                                        {Code::not_found, 0},
                                        {Code::invalid_argument, 0}}) {
    for (const bool streams : {false, true}) {
      Peer bad(fail_with(code));
      const Peer good;
      const ProbeClient client = client_of_both(bad, good);
      const auto call_often = [&] {
        for (int left = 40; left != 0; --left) (void)(streams ? upload_two(client) : client.Unary({}));
      };
      call_often();
      EXPECT_EQ(client.stats().ejections, ejections) << to_string(code) << streams;
      EXPECT_EQ(bad.calls.size(), ejections != 0 ? 5 : 20);
      bad.script = Peer::echo;
      mt::sleep(5s).value();
      call_often();
      EXPECT_FALSE(client.stats().replicas.at(0).ejected);
    }
  }
}

MT_TEST(Health, LongStreamsAreNeitherAStallNorLoad, .runs = 2) {
  const Peer one;
  const Peer other;
  const ProbeClient client = client_of_both(one, other, {.max_in_flight = 1});
  EXPECT_OK(client.Unary({}));
  std::vector<grpc::ClientWriter<Note, Note>> uploads;
  while (uploads.size() < 20) uploads.push_back(client.Upload().value());
  mt::sleep(1min).value();
  for (const mt::ReplicaStats& replica : client.stats().replicas) {
    EXPECT_EQ(replica.in_flight, 10);
    EXPECT_FALSE(replica.stalled);
  }
  EXPECT_OK(client.Unary({}));
  for (auto& upload : uploads) EXPECT_OK(upload.finish());
  EXPECT_EQ(client.stats().latency.max(), 0s);
}

MT_TEST(Balance, StreamsSpreadEvenlyWhateverTheUnaryLoad, .runs = 3) {
  for (const int calls : {0, 1, 2}) {
    const Peer one(Peer::ignore);
    const Peer other(Peer::ignore);
    const ProbeClient client = other.client({.backend = {.addresses = {one.address()}}});
    mt::TaskSet load;
    for (int left = calls; left != 0; --left) load.spawn([&] { EXPECT_FALSE(client.Unary({})); }).value();
    settle();
    std::vector<grpc::ClientWriter<Note, Note>> uploads;
    while (uploads.size() < 100) uploads.push_back(client.Upload().value());
    settle();
    EXPECT_THAT(one.calls.size(), testing::AllOf(testing::Ge(49), testing::Le(52))) << calls;
  }
}

MT_TEST(Balance, AKeyKeepsItsCallsAndStreamsOnOneReplica, .runs = 2) {
  const Peer one([](PeerCall& call) { call.answer("one"); });
  const Peer other([](PeerCall& call) { call.answer("other"); });
  const ProbeClient client =
      other.client({.backend = {.addresses = {one.address()}, .balance = mt::Balance::hash}});
  for (const int key : upto(20)) {
    const grpc::CallOptions options{.key = std::to_string(key)};
    EXPECT_EQ(summary(client.Unary({}, {}, options)),
              summary(client.Download({}, {}, options).value().read()));
  }
  EXPECT_FALSE(one.calls.empty() || other.calls.empty());
}
