#include "processes/peers.h"

REAL_TEST(ProcessRole, ASecondLiveReceiverIsRefused) {
  const BothEnds ends;
  const auto expect_refusal = [&] { EXPECT_FAILS(ends.mailbox.open_receiver(), Errc::busy); };
  expect_refusal();
  EXPECT_TRUE(Peer(expect_refusal).passes());
  EXPECT_TRUE(Peer(expect_refusal).passes());  // The first child's end did not free the role.
}

REAL_TEST(ProcessRole, AnUnansweredCallKeepsTheReceiversRole) {
  const auto mailbox = make_mailbox();
  const auto sender = mailbox.open_sender().value();
  auto caller = start([&] { return reply_to(sender, "question"); });
  auto call = mailbox.open_receiver().value().receive().value();
  EXPECT_FAILS(mailbox.open_receiver(), Errc::busy);
  EXPECT_OK(call.reply("answer"));
  EXPECT_OK(mailbox.open_receiver());
  EXPECT_EQ(caller.join(), "answer");
}

REAL_TEST(ProcessRole, ASendersPlaceIsFreeAsSoonAsItIsDestroyed) {
  const auto mailbox = make_mailbox({.max_senders = 1});
  auto receiver = mailbox.open_receiver().value();
  const auto echo = start([&] { echo_calls(receiver); });
  for (const int round : upto(50)) {
    const auto sender = mailbox.open_sender();
    ASSERT_OK(sender);
    EXPECT_EQ(mailbox.open_sender().error().limit(), 1);
    if (round % 3 == 0) continue;
    ASSERT_EQ(reply_to(*sender, std::to_string(round)), std::to_string(round));
  }
  EXPECT_TRUE(eventually([] { return mt::scheduler_stats().micro_threads == 1; }));
}

TEST(ProcessRole, ASendersPlaceIsFreeOnceItsSchedulerEnds) {
  const auto mailbox = make_mailbox({.max_senders = 1});
  EXPECT_FAILS(mailbox.open_sender(), Errc::no_scheduler);
  std::optional<mt::ProcessSender> stale = mt::run([&] { return mailbox.open_sender().value(); });
  EXPECT_FAILS(stale->try_send("late"), Errc::closed);
  mt::run([&] {
    const auto successor = mailbox.open_sender();
    EXPECT_OK(successor);
    stale.reset();
    EXPECT_FAILS(mailbox.open_sender(), Errc::full);
  });
}

REAL_TEST(ProcessRole, TheCallsOfADestroyedSenderFailAndLeaveItsSuccessorsAlone) {
  const auto mailbox = make_mailbox({.max_senders = 1, .max_calls = 1});
  auto receiver = mailbox.open_receiver().value();
  std::optional<mt::ProcessSender> sender = mailbox.open_sender().value();
  auto under_way = start([&] { return sender->call("old", 10s); });
  auto queued = start([&] { return sender->call("queued", 10s); });
  auto old_call = receiver.receive().value();
  const auto answer = start([&] {
    EXPECT_OK(old_call.reply("stale"));
    echo_calls(receiver);
  });
  sender.reset();
  EXPECT_EQ(reply_to(mailbox.open_sender().value(), "new"), "new");
  EXPECT_FAILS(under_way.join(), Errc::closed);
  EXPECT_FAILS(queued.join(), Errc::closed);
}

REAL_TEST(ProcessRole, InheritedRolesFailInAChildAndStayTheParents) {
  std::optional<BothEnds> ends(std::in_place);
  EXPECT_TRUE(Peer([&] {
                EXPECT_FAILS(ends->sender.try_send("x"), Errc::forked);
                EXPECT_FAILS(ends->sender.send("x"), Errc::forked);
                EXPECT_FAILS(ends->sender.call("x"), Errc::forked);
                EXPECT_FAILS(ends->receiver.receive(), Errc::forked);
                ends.reset();
              }).passes());
  const auto echo = start([&] { echo_calls(ends->receiver); });
  EXPECT_EQ(reply_to(ends->sender, "still ours"), "still ours");
}
