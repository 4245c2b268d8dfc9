#include <sys/wait.h>

#include "processes/peers.h"

REAL_TEST(ProcessDeath, AWriterKilledInMidMessageTearsNothing) {
  BothEnds ends({.max_senders = 2});
  EXPECT_TRUE(Peer([&] {
                const auto sender = ends.mailbox.open_sender().value();
                EXPECT_OK(sender.send("whole"));
                EXPECT_OK(sender.send(bytes_that_raise<SIGKILL>()));
              }).is_killed());
  EXPECT_EQ(next_text(ends.receiver), "whole");
  EXPECT_FAILS(ends.receiver.try_receive(), Errc::empty);
  EXPECT_OK(ends.sender.send("other"));
  EXPECT_EQ(next_text(ends.receiver), "other");
  EXPECT_OK(ends.mailbox.open_sender().value().send("successor"));
  EXPECT_EQ(next_text(ends.receiver), "successor");
}

REAL_TEST(ProcessDeath, ACloseWaitsForAWriterInMidMessageOnlyWhileItLives) {
  BothEnds ends;
  Peer writer([&] { EXPECT_OK(ends.mailbox.open_sender().value().send(bytes_that_raise<SIGSTOP>())); });
  ASSERT_TRUE(eventually([&] { return ::waitpid(writer.pid(), nullptr, WUNTRACED | WNOHANG) > 0; }));
  ends.mailbox.close();
  EXPECT_FAILS(ends.receiver.try_receive(), Errc::empty);
  auto last = start([&] { return ends.receiver.receive(10s); });
  writer.kill();
  EXPECT_FAILS(last.join(), Errc::closed);
}

REAL_TEST(ProcessDeath, WritersKilledAtRandomInstantsTearNothing) {
  BothEnds ends({.capacity = 8, .ring_bytes = 100000, .max_senders = 2});
  const auto numbered = [](std::size_t number) {
    return std::string(1 + number * 7919 % 60000, static_cast<char>(number));
  };
  std::mt19937 random(11);
  for (int round = 0; round < 25; ++round) {
    Peer writer([&] {
      const auto sender = ends.mailbox.open_sender().value();
      for (std::size_t number = 0; sender.send(numbered(number), 10s);) ++number;
    });
    std::size_t number = 0;
    for (const std::size_t count = 1 + random() % 40; number < count;)
      ASSERT_TRUE(next_text(ends.receiver) == numbered(number++));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 100));
    writer.kill();
    while (const auto message = ends.receiver.try_receive())
      ASSERT_TRUE(message->bytes() == numbered(number++));
    ASSERT_OK(ends.sender.send("other"));
    ASSERT_EQ(next_text(ends.receiver), "other");
  }
}

REAL_TEST(ProcessDeath, ADeadReceiverFailsItsCallsAndLeavesTheMessagesToItsSuccessor) {
  const auto mailbox = make_mailbox();
  Peer doomed([&] {
    auto receiver = mailbox.open_receiver().value();
    const auto held = receiver.receive();
    (void)hang();
  });
  const auto sender = mailbox.open_sender().value();
  auto taken = start([&] { return sender.call("taken", 10s); });
  auto unread = start([&] { return sender.call("unread", 10s); });
  ASSERT_TRUE(eventually([&] { return mailbox.stats().accepted == 2 && mailbox.stats().length == 1; }));
  EXPECT_OK(sender.send("before"));
  doomed.kill();
  EXPECT_FAILS(taken.join(), Errc::no_receiver);
  EXPECT_FAILS(unread.join(), Errc::no_receiver);
  EXPECT_FAILS(sender.call("meanwhile", 10s), Errc::no_receiver);
  EXPECT_OK(sender.send("after"));

  auto successor = mailbox.open_receiver().value();
  EXPECT_EQ(next_text(successor), "before");
  EXPECT_EQ(next_text(successor), "after");
  const auto echo = start([&] { echo_calls(successor); });
  EXPECT_EQ(reply_to(sender, "again"), "again");
}

REAL_TEST(ProcessDeath, ADeadReceiverFailsACallThatWaitsBehindAPlainSend) {
  const auto mailbox = make_mailbox({.capacity = 1});
  Peer doomed([&] {
    auto receiver = mailbox.open_receiver().value();
    EXPECT_OK(receiver.receive().value().reply(""));
    (void)hang();
  });
  const auto sender = mailbox.open_sender().value();
  EXPECT_OK(sender.call("are you there?", 10s));
  EXPECT_OK(sender.send("fills"));
  const auto plain = start([&] { return sender.send("waits"); });
  auto caller = start([&] { return sender.call("behind", 10s); });
  mt::yield();
  doomed.kill();
  EXPECT_FAILS(caller.join(), Errc::no_receiver);
  EXPECT_FALSE(plain.done());
}

REAL_TEST(ProcessDeath, AReceiverKilledInMidReplyTearsNothingAndFreesTheSlot) {
  const auto mailbox = make_mailbox({.max_calls = 1});
  Peer doomed([&] {
    EXPECT_OK(mailbox.open_receiver().value().receive().value().reply(bytes_that_raise<SIGKILL>()));
  });
  const auto sender = mailbox.open_sender().value();
  EXPECT_FAILS(sender.call("question", 10s), Errc::no_receiver);
  EXPECT_TRUE(doomed.is_killed());
  auto successor = mailbox.open_receiver().value();
  const auto echo = start([&] { echo_calls(successor); });
  EXPECT_EQ(reply_to(sender, "again"), "again");
}

REAL_TEST(ProcessDeath, TheReplyToADeadCallerDoesNotReachItsSuccessor) {
  const auto mailbox = make_mailbox({.max_senders = 1, .max_calls = 1});
  Peer doomed([&] { EXPECT_OK(mailbox.open_sender().value().call("old")); });
  auto receiver = mailbox.open_receiver().value();
  auto old_call = receiver.receive(10s).value();
  doomed.kill();
  const auto answer = start([&] {
    EXPECT_OK(old_call.reply("stale"));
    echo_calls(receiver);
  });
  EXPECT_EQ(reply_to(mailbox.open_sender().value(), "new"), "new");
}
