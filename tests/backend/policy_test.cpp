// Retries, hedges, their budget, the deadline, and what is counted.

#include "backend/peer.h"

namespace {

constexpr mt::CallOptions keyed{.idempotent = true, .key = "key"};

/// Two replicas, of which `first` gets every call with the key of `keyed`.
struct Pair {
  explicit Pair(mt::BackendOptions options, const mt::Codec& codec = picky())
      : backend(codec, all_of(peers, (options.balance = mt::Balance::hash, options))) {
    ask(backend, "which", 1s, {.key = keyed.key}).value();
    if (peers[0].seen.empty()) std::swap(first, second);
    first->seen.clear();
  }

  std::array<Peer, 2> peers{Peer(), Peer()};
  mt::Backend backend;
  Peer* first = &peers[0];
  Peer* second = &peers[1];
};

}  // namespace

VIRTUAL_TEST(Retries, OnlyOfAnIdempotentCallAndOnAnotherReplica) {
  Pair pair({});
  pair.first->refuse();
  EXPECT_FAILS(ask(pair.backend, "once", 1s, {.key = keyed.key}), Errc::full);
  EXPECT_EQ(said(ask(pair.backend, "twice", 1s, keyed)), "twice");
  EXPECT_THAT(pair.first->bodies(), ElementsAre("once", "twice"));
  EXPECT_THAT(pair.second->bodies(), ElementsAre("twice"));
  EXPECT_EQ(pair.backend.stats().retries, 1);
}

VIRTUAL_TEST(Retries, ABrokenConnectionRepeatsOnlyIdempotentCalls) {
  Pair pair({});
  pair.first->hold();
  auto unsafe = start_asking(pair.backend, "unsafe", 1s, {.key = keyed.key});
  auto safe = start_asking(pair.backend, "safe", 1s, keyed);
  settle();
  pair.first->hang_up(0);
  EXPECT_FAILS(unsafe.join(), std::errc::connection_reset);
  EXPECT_OK(safe.join());
  EXPECT_THAT(pair.second->bodies(), ElementsAre("safe"));
}

REAL_TEST(Retries, ARequestThatNeverLeftGoesElsewhereForFree) {
  const ClosedPort port;
  const Peer peer(any_port());
  const mt::Backend backend(text::by_id(), only(peer, {.addresses = {port.address().to_string()},
                                                       .balance = mt::Balance::round_robin,
                                                       .retries = 0,
                                                       .budget = 0,
                                                       .budget_burst = 0}));
  for (int call = 0; call < 10; ++call) EXPECT_OK(ask(backend, "hi"));
  const mt::BackendStats stats = backend.stats();
  EXPECT_GE(stats.moves, 1);  // More if this process is held up during a connect, which then looks stalled.
  EXPECT_EQ(stats.retries, 0);
  for (const mt::ReplicaStats& replica : stats.replicas) {
    EXPECT_EQ(replica.down, replica.address == port.address());
    if (replica.down) {
      EXPECT_EQ(replica.tries, 1);
    }
  }
  EXPECT_EQ(peer.seen.size(), 10);
}

VIRTUAL_TEST(Retries, ARequestThatNeverLeftGetsANewConnectionToALoneReplica) {
  Peer peer;
  const mt::Backend backend(text::by_id(), only(peer));
  EXPECT_OK(ask(backend, "first"));
  settle();
  peer.hang_up(0);  // The loop has not seen this when the next call is made.
  EXPECT_EQ(said(ask(backend, "second")), "second");
  EXPECT_EQ(backend.stats().moves, 1);
}

VIRTUAL_TEST(Retries, StopAtTheirLimit) {
  for (const std::size_t retries : {0U, 1U, 4U}) {
    Peer peer;
    peer.refuse();
    const mt::Backend backend(picky(), only(peer, {.retries = retries}));
    EXPECT_FAILS(ask(backend, "hi", 1s, idempotent), Errc::full);
    EXPECT_EQ(peer.seen.size(), retries + 1);
  }
}

VIRTUAL_TEST(Retries, AFailureSaysIfAnyTryWasSent) {
  Peer peer;
  peer.hold();
  const mt::Backend backend(text::by_id(), only(peer, {.max_in_flight = 1, .try_timeout = 100ms}));
  auto call = start_asking(backend, "sent, then in line", 120ms, idempotent);
  mt::sleep(50ms);
  auto blocker = start_asking(backend, "takes its place");
  const auto reply = call.join();
  EXPECT_FAILS(reply, Errc::timed_out);
  EXPECT_TRUE(reply.error().may_have_been_sent());
  EXPECT_EQ(peer.seen.size(), 2);
}

VIRTUAL_TEST(Deadline, SpansAllTriesAndEachIsToldItsShare) {
  Peer peer;
  peer.hold();
  const mt::Backend backend(text::by_id(), only(peer, {.retries = 9, .try_timeout = 100ms}));
  const Stopwatch watch;
  const mt::DeadlineScope inherited(250ms);
  EXPECT_FAILS(ask(backend, "hi", 1h, idempotent), Errc::timed_out);
  EXPECT_EQ(watch.elapsed(), 250ms);
  std::vector<mt::Duration> told;
  for (const Peer::Asked& asked : peer.seen) told.push_back(text::timeout(asked.frame).value());
  EXPECT_THAT(told, ElementsAre(100ms, 100ms, 50ms));
}

VIRTUAL_TEST(Deadline, TimeInLineIsNotPromisedToThePeer) {
  Peer peer;
  peer.echo_after(30ms);
  const mt::Backend backend(text::by_id(), only(peer, {.max_in_flight = 1}));
  auto calls = start_many(backend, 2, 100ms);
  expect_own_replies(calls);
  EXPECT_EQ(text::timeout(peer.seen.at(1).frame), 70ms);
}

VIRTUAL_TEST(Deadline, OneThatHasPassedSendsNothing) {
  const Peer peer;
  const mt::Backend backend(text::by_id(), only(peer));
  EXPECT_OK(ask(backend, "warm"));
  EXPECT_FAILS(ask(backend, "hi", 0s), Errc::timed_out);
  settle();
  EXPECT_EQ(peer.seen.size(), 1);
  EXPECT_EQ(stats_of(backend, peer).failures, 0);
}

VIRTUAL_TEST(Hedges, GoToAnotherReplicaAfterTheDelayAndTheLoserIsDropped) {
  Pair pair({.hedge_after = 20ms});
  EXPECT_OK(ask(pair.backend, "quick", 1s, keyed));
  EXPECT_EQ(pair.backend.stats().hedges, 0);
  pair.first->echo_after(100ms);
  const Stopwatch watch;
  EXPECT_EQ(said(ask(pair.backend, "slow", 1s, keyed)), "slow");
  EXPECT_EQ(watch.elapsed(), 20ms);
  EXPECT_EQ(stats_of(pair.backend, *pair.first).in_flight, 0);
  EXPECT_OK(ask(pair.backend, "not idempotent", 1s, {.key = keyed.key}));
  EXPECT_THAT(pair.second->bodies(), ElementsAre("slow"));
  const mt::BackendStats stats = pair.backend.stats();
  EXPECT_THAT((std::array{stats.hedges, stats.hedges_won, stats.late_replies}), ElementsAre(1, 1, 1));
}

VIRTUAL_TEST(Hedges, TheFirstTryMayStillWin) {
  Pair pair({.hedge_after = 20ms});
  pair.first->echo_after(90ms);
  pair.second->hold();
  EXPECT_OK(ask(pair.backend, "hi", 1s, keyed));
  EXPECT_EQ(pair.backend.stats().hedges, 1);
  EXPECT_EQ(pair.backend.stats().hedges_won, 0);
  EXPECT_EQ(stats_of(pair.backend, *pair.second).failures, 0);
}

VIRTUAL_TEST(Hedges, OneThatFailsLeavesTheFirstTryRunning) {
  Pair pair({.retries = 0, .hedge_after = 20ms});
  pair.first->echo_after(90ms);
  pair.second->refuse();
  EXPECT_OK(ask(pair.backend, "hi", 1s, keyed));
  EXPECT_EQ(pair.second->seen.size(), 1);
}

VIRTUAL_TEST(Hedges, StayInsideTheDeadline) {
  Pair pair({.hedge_after = 20ms});
  for (Peer& peer : pair.peers) peer.hold();
  EXPECT_FAILS(ask(pair.backend, "hi", 20ms, keyed), Errc::timed_out);
  EXPECT_EQ(pair.backend.stats().hedges, 0);
  const Stopwatch watch;
  EXPECT_FAILS(ask(pair.backend, "hi", 50ms, keyed), Errc::timed_out);
  EXPECT_EQ(watch.elapsed(), 50ms);
  EXPECT_EQ(text::timeout(pair.second->seen.at(0).frame), 30ms);
}

VIRTUAL_TEST(Hedges, ALoneReplicaGetsOneOnlyIfRepliesHaveIds) {
  for (const bool has_ids : {true, false}) {
    Peer peer;
    peer.echo_after(50ms);
    const mt::Backend backend(has_ids ? text::by_id() : text::by_order(), only(peer, {.hedge_after = 20ms}));
    EXPECT_OK(ask(backend, "hi", 1s, idempotent));
    EXPECT_EQ(peer.seen.size(), has_ids ? 2 : 1);
  }
}

VIRTUAL_TEST(Hedges, FollowAPercentileOfTheLatency) {
  Pair pair({.hedge_percentile = 90});
  for (const int n : upto(100)) {
    pair.first->echo_after(n < 80 ? 2ms : n < 95 ? 10ms : 40ms);
    EXPECT_OK(ask(pair.backend, "hi", 1s, keyed));
  }
  pair.first->hold();
  const Stopwatch watch;
  EXPECT_OK(ask(pair.backend, "hi", 1s, keyed));
  EXPECT_GE(watch.elapsed(), 10ms);
  EXPECT_LE(watch.elapsed(), 11ms);
}

VIRTUAL_TEST(Hedges, LosingToThemEjectsAPausedReplica) {
  Pair pair({.hedge_after = 5ms, .eject_after = 3});
  pair.first->hold();
  for (int call = 0; call < 10; ++call) EXPECT_OK(ask(pair.backend, "hi", 1s, keyed));
  EXPECT_EQ(pair.first->seen.size(), 3);
}

VIRTUAL_TEST(Budget, BoundsRetriesAndHedgesTogetherInAnOutage) {
  Pair pair({.try_timeout = 10ms, .hedge_after = 5ms, .budget = 0.25, .budget_burst = 10, .eject_after = 0});
  for (Peer& peer : pair.peers) peer.hold();
  for (int call = 0; call < 200; ++call) EXPECT_FAILS(ask(pair.backend, "hi", 1s, keyed), Errc::timed_out);
  const mt::BackendStats stats = pair.backend.stats();
  EXPECT_GT(stats.retries, 0);
  EXPECT_GT(stats.hedges, 0);
  EXPECT_EQ(stats.retries + stats.hedges, 10 + 199 / 4);
  EXPECT_EQ(pair.first->seen.size() + pair.second->seen.size(), 200 + stats.retries + stats.hedges);
  EXPECT_GT(stats.over_budget, 200);
}

VIRTUAL_TEST(Budget, HedgesLeaveHalfOfItForRetries) {
  Pair pair({.hedge_after = 5ms, .budget = 0, .budget_burst = 10, .eject_after = 0});
  pair.first->echo_after(10ms);
  for (int call = 0; call < 20; ++call) EXPECT_OK(ask(pair.backend, "hi", 1s, keyed));
  EXPECT_EQ(pair.backend.stats().hedges, 5);
  pair.first->refuse();
  for (int call = 0; call < 5; ++call) EXPECT_OK(ask(pair.backend, "hi", 1s, keyed));
  EXPECT_FAILS(ask(pair.backend, "hi", 1s, keyed), Errc::full);
}

VIRTUAL_TEST(Budget, SavesUpNoMoreThanTheBurst) {
  Peer peer;
  const mt::Backend backend(picky(), only(peer, {.retries = 50, .budget = 1, .budget_burst = 3}));
  for (int call = 0; call < 20; ++call) EXPECT_OK(ask(backend, "hi"));
  EXPECT_FAILS(ask(backend, "busy", 1s, idempotent), Errc::full);
  EXPECT_EQ(backend.stats().retries, 3);
}

VIRTUAL_TEST(Stats, CountCallsAndTimeThoseThatSucceed) {
  Peer peer;
  const mt::Backend backend(picky(), only(peer));
  for (const mt::Duration delay : {10ms, 20ms, 60ms}) {
    peer.echo_after(delay);
    EXPECT_OK(ask(backend, "hi"));
  }
  EXPECT_FAILS(ask(backend, "busy"), Errc::full);
  const mt::BackendStats stats = backend.stats();
  EXPECT_THAT((std::array{stats.calls, stats.failed, stats.latency.count()}), ElementsAre(4, 1, 3));
  EXPECT_THAT((std::array{stats.latency.min(), stats.latency.mean(), stats.latency.max()}),
              ElementsAre(10ms, 30ms, 60ms));
  const mt::ReplicaStats replica = stats_of(backend, peer);
  EXPECT_THAT((std::array{replica.connections, replica.in_flight, replica.tries, replica.failures}),
              ElementsAre(1, 0, 4, 1));
}
