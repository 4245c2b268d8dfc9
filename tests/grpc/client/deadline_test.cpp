// Deadlines and cancels.

#include "peer.h"

MT_TEST(Deadline, IsTheEarlierOfTheArgumentAndTheCallersOwn) {
  const Peer peer;
  const ProbeClient client = peer.client({.timeout = 7s});
  const auto sent_with = [&](mt::Deadline deadline) {
    EXPECT_OK(client.Unary({}, deadline));
    return peer.calls.back().header("grpc-timeout");
  };
  EXPECT_EQ(sent_with({}), "7000000u");
  EXPECT_EQ(sent_with(100ns), "100n");
  EXPECT_EQ(sent_with(24h * 3650), "5256000M");
  const mt::DeadlineScope own(20s);
  EXPECT_EQ(sent_with({}), "7000000u");
  EXPECT_EQ(sent_with(1h), "20000000u");
  EXPECT_EQ(sent_with(5ms), "5000000n");
  EXPECT_OK(peer.client().Unary({}));
  EXPECT_EQ(peer.calls.back().header("grpc-timeout"), "20000000u");
}

MT_TEST(Deadline, ThatPassesResetsTheStream) {
  const Peer peer(Peer::ignore);
  const ProbeClient client = peer.client({.timeout = 2s});
  const Stopwatch watch;
  const auto reply = client.Unary({});
  ASSERT_TRUE(fails_with(reply, Code::deadline_exceeded));
  EXPECT_TRUE(reply.error().may_have_been_sent());
  EXPECT_EQ(watch.elapsed(), 2s);
  settle();
  EXPECT_EQ(peer.calls.at(0).reset_with, NGHTTP2_CANCEL);
}

MT_TEST(Deadline, ThatHasPassedSendsNothing, .runs = 1) {
  const Peer peer;
  const ProbeClient client = peer.client();
  EXPECT_EQ(outcome(client.Unary({}, 0s)), "call /probe.Probe/Unary: Deadline passed");
  EXPECT_EQ(outcome(client.Chat(0s)), "call /probe.Probe/Chat: Deadline passed");
  settle();
  EXPECT_TRUE(peer.calls.empty());
}

MT_TEST(Deadline, EachTrySendsTheTimeThatItHas) {
  const Peer peer(Peer::at_first(1, Peer::ignore));
  const ProbeClient client = peer.client({.backend = {.try_timeout = 3s}});
  EXPECT_OK(client.Safe({}, 4s));
  EXPECT_EQ(peer.calls.at(0).header("grpc-timeout"), "3000000u");
  EXPECT_EQ(peer.calls.at(1).header("grpc-timeout"), "1000000u");
}

MT_TEST(Deadline, AResetJustBeforeItIsDeadlineExceeded) {
  mt::Duration delay = 999ms;
  const Peer peer([&](PeerCall& call) {
    if (mt::sleep(delay)) call.reset(NGHTTP2_CANCEL);
  });
  const ProbeClient client = peer.client();
  EXPECT_EQ(summary(client.Unary({}, 1s)), "DEADLINE_EXCEEDED");
  EXPECT_EQ(summary(client.Download({}, 1s).value().read()), "DEADLINE_EXCEEDED");
  delay = 500ms;
  EXPECT_EQ(summary(client.Unary({}, 1s)), "CANCELLED");
}

MT_TEST(Deadline, TheServersOwnStatusForItIsKept) {
  const Peer peer([](PeerCall& call) {
    if (mt::sleep(999ms)) call.status(Code::deadline_exceeded, {{"grpc-message", "in the database"}});
  });
  EXPECT_THAT(outcome(peer.client().Unary({}, 1s)), HasSubstr("DEADLINE_EXCEEDED: the peer said \"in the"));
}

MT_TEST(Deadline, OfAStreamHoldsWhileNobodyWaits) {
  const Peer peer(Peer::ignore);
  auto chat = peer.client().Chat(2s).value();
  mt::sleep(1999ms).value();
  EXPECT_EQ(peer.calls.at(0).header("grpc-timeout"), "2000000u");
  EXPECT_FALSE(peer.calls[0].reset_with);
  mt::sleep(2ms).value();
  EXPECT_EQ(peer.calls[0].reset_with, NGHTTP2_CANCEL);
  EXPECT_FAILS(chat.write({}), Code::deadline_exceeded);
  EXPECT_EQ(summary(chat.read()), "DEADLINE_EXCEEDED");
}

MT_TEST(Deadline, AStreamHasItsOpenersOrNone) {
  const Peer peer(Peer::ignore);
  const ProbeClient client = peer.client({.timeout = 1s});
  auto endless = client.Chat().value();
  auto bounded = [&] {
    const mt::DeadlineScope own(1min);
    return client.Chat().value();
  }();
  const Stopwatch watch;
  EXPECT_EQ(summary(bounded.read()), "DEADLINE_EXCEEDED");
  EXPECT_EQ(watch.elapsed(), 1min);
  EXPECT_EQ(peer.calls.at(0).header("grpc-timeout"), "(none)");
  EXPECT_OK(endless.write({}));
}

MT_TEST(Deadline, OfOneReadLeavesTheCallAlone) {
  const Peer peer([](PeerCall& call) {
    if (mt::sleep(3s)) call.answer("late");
  });
  auto download = peer.client().Download({}).value();
  EXPECT_FAILS(download.read(1s), Errc::timed_out);
  EXPECT_FAILS(download.status(), Errc::timed_out);
  EXPECT_EQ(summary(download.read()), "late");
  EXPECT_EQ(summary(download.read()), "the end");
  EXPECT_OK(download.status());
}

MT_TEST(Cancel, OfTheCallerResetsItsStream) {
  const Peer peer(Peer::at_first(1, Peer::ignore));
  const ProbeClient client = peer.client();
  auto caller = start([&] { EXPECT_EQ(summary(client.Safe({})), "CANCELLED"); });
  settle();
  caller.cancel();
  settle();
  EXPECT_EQ(peer.calls.at(0).reset_with, NGHTTP2_CANCEL);
  EXPECT_EQ(summary(client.Unary(note("next"))), "next");
  EXPECT_EQ(peer.connections.size(), 1);
}

MT_TEST(Cancel, OfAStreamWakesItsReaderAndWriters) {
  const Peer peer(Peer::ignore, {.gives_credit = false});
  auto chat = peer.client().Chat().value();
  EXPECT_OK(chat.write(note(std::string(200'000, 'x'))));
  mt::TaskGroup<> users;
  users.spawn([&] { EXPECT_EQ(summary(chat.read()), "CANCELLED"); });
  users.spawn([&] { EXPECT_FAILS(chat.write({}), Code::cancelled); });
  users.spawn([&] { EXPECT_FAILS(chat.wait_for_headers(), Code::cancelled); });
  settle();
  chat.cancel();
  EXPECT_OK(users.wait_all());
  settle();
  EXPECT_EQ(peer.calls.at(0).reset_with, NGHTTP2_CANCEL);
}

MT_TEST(Cancel, DestroyingAStreamIsOne) {
  const Peer peer(Peer::ignore);
  const ProbeClient client = peer.client();
  for (const bool lets_it_leave : {false, true}) {
    const auto chat = client.Chat(1h).value();
    if (lets_it_leave) settle();
  }
  settle();
  EXPECT_EQ(peer.calls.back().reset_with, NGHTTP2_CANCEL);
  EXPECT_EQ(peer.connections.at(0).open_calls, 0);
  EXPECT_EQ(client.stats().replicas.at(0).in_flight, 0);
}
