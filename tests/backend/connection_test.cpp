// A replica's connections: breaking, reopening, bounds, and the Backend's own end.

#include <set>

#include "backend/peer.h"

namespace {

constexpr std::size_t past_the_kernels_buffers = std::size_t{4} << 20U;

/// A Unix address on which nothing listens any more.
mt::Endpoint deserted_address() { return mt::listen(abstract_address()).value().local(); }

}  // namespace

REAL_TEST(Connection, AResetFailsItsCallsAtOnceAndTheNextCallReopens) {
  Peer peer(any_port());
  const mt::Backend backend(text::by_id(), only(peer));
  EXPECT_OK(ask(backend, "warm"));
  peer.hold();
  auto calls = start_many(backend, 5);
  ASSERT_TRUE(peer.has_seen(6));
  peer.hang_up(0);
  for (auto& call : calls) {
    const auto reply = call.join();
    EXPECT_FAILS(reply, std::errc::connection_reset);
    EXPECT_TRUE(reply.error().may_have_been_sent());
    EXPECT_EQ(reply.error().peer(), peer.name());
  }
  peer.echo();
  EXPECT_EQ(said(ask(backend, "again")), "again");
  EXPECT_EQ(peer.seen.size(), 7);
  EXPECT_EQ(stats_of(backend, peer).failures, 1) << "one broken connection is one failure";
}

VIRTUAL_TEST(Connection, SaysWhichRequestsNeverLeft) {
  mt::Listener listener = mt::listen(abstract_address()).value();
  const mt::Backend backend(text::by_id(), {.addresses = {listener.local().to_string()},
                                            .max_buffered = past_the_kernels_buffers + 100,
                                            .retries = 0});
  auto begun = start_asking(backend, std::string(past_the_kernels_buffers, 'x'));
  auto buffered = start_asking(backend, std::string(past_the_kernels_buffers, 'y'));
  auto in_line = start_asking(backend, "in line");
  mt::Stream far = listener.accept().value();
  settle();
  EXPECT_EQ(backend.stats().replicas.at(0).in_flight, 2);
  EXPECT_EQ(backend.stats().replicas.at(0).waiting, 1);
  const Stopwatch watch;
  far.close();
  const auto sent = [](const mt::Result<std::string>& reply) {
    return reply || reply.error().may_have_been_sent();
  };
  EXPECT_TRUE(sent(begun.join()));
  EXPECT_FALSE(sent(buffered.join()));
  EXPECT_FALSE(sent(in_line.join()));
  EXPECT_EQ(watch.elapsed(), 0s);
}

REAL_TEST(Connection, ARefusalSaysThatNothingWasSent) {
  const ClosedPort port;
  const mt::Backend backend(text::by_id(), {.addresses = {port.address().to_string()}});
  const auto reply = ask(backend, "hi");
  EXPECT_FAILS(reply, std::errc::connection_refused);
  EXPECT_FALSE(reply.error().may_have_been_sent());
}

REAL_TEST(Connection, AConnectThatHangsEndsAtItsTimeout) {
  const DeafListener deaf;
  const mt::Backend backend(text::by_id(),
                            {.addresses = {deaf.listener.local().to_string()}, .connect_timeout = 10ms});
  const auto reply = ask(backend, "hi");
  EXPECT_FAILS(reply, Errc::timed_out);
  EXPECT_EQ(reply.error().step(), "connect");
}

VIRTUAL_TEST(Connection, OneThatThePeerClosedWhileIdleCostsNoCall) {
  Peer peer;
  const mt::Backend backend(text::by_order(), only(peer, {.retries = 0}));
  EXPECT_OK(ask(backend, "first"));
  peer.hang_up(0);
  settle();
  EXPECT_EQ(said(ask(backend, "second")), "second");
}

VIRTUAL_TEST(Connection, FailsFastInAnOutageAndReopensByItself) {
  const mt::Endpoint address = deserted_address();
  const mt::Backend backend(text::by_id(), {.addresses = {address.to_string()}});
  EXPECT_FAILS(ask(backend, "hi"), std::errc::connection_refused);
  mt::sleep(30s);
  const Stopwatch watch;
  EXPECT_FAILS(ask(backend, "hi"), std::errc::connection_refused);
  EXPECT_EQ(watch.elapsed(), 0s);
  const Peer peer(address);
  mt::sleep(1s);
  EXPECT_EQ(peer.connections, 1);
  EXPECT_OK(ask(backend, "hi"));
}

VIRTUAL_TEST(Connection, BacksOffWithJitterUpToASecond) {
  mt::Listener listener = mt::listen(abstract_address()).value();
  const mt::Backend backend(text::by_id(), {.addresses = {listener.local().to_string()}});
  auto call = start_asking(backend, "hi");
  listener.accept().value().close();
  std::set<mt::Duration> gaps;
  mt::Duration most = 10ms;
  for (int attempt = 0; attempt < 15; ++attempt, most = std::min<mt::Duration>(2 * most, 1s)) {
    const Stopwatch watch;
    listener.accept(10s).value().close();
    EXPECT_GE(watch.elapsed(), most / 2);
    EXPECT_LE(watch.elapsed(), most + 1ms);
    gaps.insert(watch.elapsed());
  }
  EXPECT_GT(gaps.size(), 12);
}

VIRTUAL_TEST(Connection, ASilentOneIsReplacedWithoutAFurtherCall) {
  Peer peer;
  const mt::Backend backend(text::by_order(), only(peer));
  EXPECT_OK(ask(backend, "warm"));
  peer.hold();
  EXPECT_FAILS(ask(backend, "hi", 1s), Errc::timed_out);
  mt::sleep(4900ms);
  EXPECT_EQ(peer.open, 1);
  mt::sleep(200ms);
  EXPECT_EQ(peer.open, 0);
  EXPECT_EQ(stats_of(backend, peer).in_flight, 0);
  peer.echo();
  EXPECT_EQ(said(ask(backend, "again")), "again");
}

VIRTUAL_TEST(Connection, AnEarlierReplyDoesNotExcuseAnOrderedOneThatNeverComes) {
  Peer peer;
  peer.hold();
  const mt::Backend backend(text::by_order(), only(peer));
  auto earlier = start_asking(backend, "earlier");
  settle();
  EXPECT_FAILS(ask(backend, "given up", 1s), Errc::timed_out);
  peer.answer(0);
  mt::sleep(6s);
  EXPECT_EQ(stats_of(backend, peer).in_flight, 0);
}

VIRTUAL_TEST(Connection, SilenceFailsNoCallThatHasTimeLeft) {
  Peer peer;
  peer.hold();
  const mt::Backend backend(text::by_id(), only(peer));
  auto patient = start_asking(backend, "patient");
  settle();
  for (int call = 0; call < 10; ++call) EXPECT_FAILS(ask(backend, "hi", 1s), Errc::timed_out);
  EXPECT_EQ(peer.connections, 2);
  peer.answer(0);
  EXPECT_EQ(said(patient.join()), "patient");
}

VIRTUAL_TEST(Connection, APeerThatRefusesAndClosesIsBackedOffFrom) {
  Peer peer;
  peer.script = [&](std::size_t request) { peer.answer(request, "busy"), peer.hang_up(request); };
  const mt::Backend backend(picky(), only(peer));
  for (int call = 0; call < 1000; ++call, mt::sleep(1ms)) EXPECT_FALSE(ask(backend, "hi"));
  EXPECT_LE(peer.connections, 10);
}

VIRTUAL_TEST(Connection, TimeoutsBetweenRepliesAreNoSilence) {
  Peer peer;
  const mt::Backend backend(text::by_id(), only(peer));
  for (int call = 0; call < 10; ++call) {
    peer.hold();
    EXPECT_FAILS(ask(backend, "hi", 1s), Errc::timed_out);
    peer.echo();
    EXPECT_OK(ask(backend, "hi"));
  }
  EXPECT_EQ(peer.connections, 1);
}

VIRTUAL_TEST(Connection, MoreOpenOnlyWhenThoseThatAreOpenAreInUse) {
  Peer peer;
  peer.echo_after(10ms);
  const mt::Backend backend(text::by_id(), only(peer, {.connections = 3}));
  for (int call = 0; call < 5; ++call) EXPECT_OK(ask(backend, "alone"));
  EXPECT_EQ(peer.connections, 1);
  for (int wave = 0; wave < 5; ++wave) {
    auto calls = start_many(backend, 9);
    expect_own_replies(calls);
  }
  EXPECT_EQ(peer.connections, 3);
}

VIRTUAL_TEST(Bounds, CallersPastTheLimitWaitInOrder) {
  Peer peer;
  peer.hold();
  const mt::Backend backend(text::by_id(), only(peer, {.max_in_flight = 2}));
  auto calls = start_many(backend, 5);
  settle();
  const auto too_late = ask(backend, "hasty", 10ms);
  EXPECT_FAILS(too_late, Errc::timed_out);
  EXPECT_FALSE(too_late.error().may_have_been_sent());
  EXPECT_EQ(stats_of(backend, peer).in_flight, 2);
  EXPECT_EQ(stats_of(backend, peer).waiting, 3);

  peer.answer(0);
  auto newcomer = start_asking(backend, "newcomer");
  for (std::size_t request = 1; request < 6; ++request) {
    settle();
    EXPECT_EQ(peer.seen.size(), std::min<std::size_t>(request + 2, 6));
    peer.answer(request);
  }
  expect_own_replies(calls);
  EXPECT_THAT(peer.bodies(), ElementsAre("0", "1", "2", "3", "4", "newcomer"));
}

VIRTUAL_TEST(Bounds, ACallThatGivesUpFreesItsPlace) {
  for (const mt::Codec& codec : {text::by_id(), text::by_order()}) {
    Peer peer;
    peer.script = [&](std::size_t request) { request == 0 ? void() : peer.answer(request); };
    const mt::Backend backend(codec, only(peer, {.max_in_flight = 1}));
    auto lost = start_asking(backend, "lost", 10ms);
    auto next = start_asking(backend, "next", 20ms);
    EXPECT_EQ(said(next.join()), "next");
  }
}

VIRTUAL_TEST(Bounds, OneRequestAtATimeOnEachConnection) {
  Peer peer;
  peer.hold();
  const mt::Backend backend(text::by_order(), only(peer, {.connections = 3, .max_in_flight = 3}));
  auto calls = start_many(backend, 4);
  settle();
  std::set<std::shared_ptr<mt::Stream>> streams;
  for (const Peer::Asked& asked : peer.seen) streams.insert(asked.stream);
  EXPECT_EQ(streams.size(), 3);
  EXPECT_EQ(peer.seen.size(), 3);
}

VIRTUAL_TEST(Bounds, BufferedBytesHoldCallersBackUntilThePeerReads) {
  mt::Listener listener = mt::listen(abstract_address()).value();
  const mt::Backend backend(text::by_id(),
                            {.addresses = {listener.local().to_string()}, .max_buffered = 1000});
  auto large = start_asking(backend, std::string(past_the_kernels_buffers, 'x'), mt::Deadline());
  auto held_back = start_asking(backend, "held back", mt::Deadline());
  mt::Stream far = listener.accept().value();
  settle();
  EXPECT_EQ(backend.stats().replicas.at(0).waiting, 1);
  large.cancel();
  EXPECT_FAILS(large.join(), Errc::cancelled);
  mt::FrameReader reader(far, mt::framing::line());
  EXPECT_GT(reader.next().value().size(), past_the_kernels_buffers)
      << "a request that has begun leaves whole";
  ASSERT_OK(far.write_all(reader.next().value()));
  EXPECT_EQ(said(held_back.join()), "held back");
}

VIRTUAL_TEST(Bounds, DatagramsWaitForRoomInThePeersQueue) {
  mt::DatagramSocket far = mt::bind_datagram(abstract_address()).value();
  const mt::Backend backend(text::datagrams(), {.addresses = {far.local().to_string()}, .max_buffered = 100});
  auto calls = start_many(backend, 1000);
  mt::sleep(10ms);
  EXPECT_GT(backend.stats().replicas.at(0).waiting, 0);
  std::array<char, 100> bytes{};
  for (const int n : upto(1000)) {
    const mt::Datagram datagram = far.receive(bytes, 1s).value();
    ASSERT_EQ(text::body({bytes.data(), datagram.size}), std::to_string(n));
    ASSERT_OK(far.send_to(datagram.from, {bytes.data(), datagram.size}));
  }
  expect_own_replies(calls);
}

VIRTUAL_TEST(Lifetime, DestroyingItFailsTheCallsUnderWay) {
  Peer peer;
  peer.hold();
  auto backend = std::make_unique<mt::Backend>(text::by_id(), only(peer, {.max_in_flight = 1}));
  auto sent = start_asking(*backend, "sent", 60s, idempotent);
  auto in_line = start_asking(*backend, "in line", 60s, idempotent);
  settle();
  const Stopwatch watch;
  backend.reset();
  for (auto* call : {&sent, &in_line}) {
    const auto reply = call->join();
    EXPECT_FAILS(reply, Errc::closed);
    EXPECT_EQ(reply.error().may_have_been_sent(), call == &sent);
  }
  EXPECT_EQ(watch.elapsed(), 0s);
  settle();
  EXPECT_EQ(peer.open, 0);
}

VIRTUAL_TEST(Lifetime, DestroyingItFailsACallAtAnyStep) {
  Peer peer;
  peer.hold();
  for (const bool resolver_hangs : {false, true}) {
    for (int turns = 1; turns < 12; ++turns) {
      const auto resolver = [&]() -> mt::Result<std::vector<mt::Endpoint>> {
        if (resolver_hangs) return hang().error();
        return std::vector{peer.address()};
      };
      auto backend = std::make_unique<mt::Backend>(text::by_id(), mt::BackendOptions{.resolver = resolver});
      auto call = start_asking(*backend, "hi");
      for (int turn = 0; turn < turns; ++turn) mt::yield();
      const Stopwatch watch;
      backend.reset();
      EXPECT_FAILS(call.join(), Errc::closed) << turns;
      EXPECT_EQ(watch.elapsed(), 0s);
    }
  }
}

VIRTUAL_TEST(Lifetime, ConnectionsOutliveTheCallerThatOpenedThem) {
  const Peer peer;
  mt::Backend first(text::by_id(), only(peer));
  {
    const mt::DeadlineScope brief(10ms);
    EXPECT_OK(start_asking(first, "first").join());
  }
  mt::sleep(1s);
  const mt::Backend moved = std::move(first);
  EXPECT_OK(ask(moved, "second"));
  EXPECT_EQ(peer.connections, 1);
}

TEST(Lifetime, BelongsToTheFirstSchedulerThatCallsIt) {
  const mt::Endpoint address = abstract_address();
  const mt::BackendOptions options{.addresses = {address.to_string()}};
  mt::Backend backend(text::by_id(), options);
  EXPECT_FAILS(ask(backend, "hi"), Errc::no_scheduler);
  mt::run([&] {
    const Peer peer(address);
    EXPECT_OK(ask(backend, "hi"));
    std::thread([&] {
      mt::run([&] {
        EXPECT_FAILS(ask(backend, "hi"), Errc::wrong_scheduler);
        EXPECT_FAILS(backend.configure(options), Errc::wrong_scheduler);
      });
    }).join();
    EXPECT_OK(ask(backend, "hi"));
  });
  EXPECT_EQ(backend.stats().calls, 2);
}

TEST(Lifetime, AnOutageEndsWithItsScheduler) {
  const mt::Endpoint address = deserted_address();
  const mt::Backend backend(text::by_id(), {.addresses = {address.to_string()}});
  mt::run([&] { EXPECT_FAILS(ask(backend, "hi"), std::errc::connection_refused); });
  mt::run([&] {  // It passes for the first scheduler if it has got the same address.
    const Peer peer(address);
    const auto reply = ask(backend, "hi");
    EXPECT_TRUE(reply || reply.error() == Errc::wrong_scheduler) << outcome(reply);
  });
}
