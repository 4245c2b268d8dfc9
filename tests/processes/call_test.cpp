#include "processes/peers.h"

REAL_TEST(ProcessCall, MoreCallersThanSlotsEachGetTheirOwnReply) {
  const auto mailbox = make_mailbox({.capacity = 2, .max_calls = 3});
  Peer peer([&] {
    auto receiver = mailbox.open_receiver().value();
    echo_calls(receiver);
  });
  const auto sender = mailbox.open_sender().value();
  mt::exec_all_task(upto(20), [&](int caller) {
    for (const int round : upto(30)) {
      const std::string text = fmt::format("{}.{}", caller, round);
      ASSERT_EQ(reply_to(sender, text), text);
    }
  });
  mailbox.close();
  EXPECT_TRUE(peer.passes());
}

REAL_TEST(ProcessCall, ADroppedCallFails) {
  BothEnds ends;
  auto caller = start([&] { return ends.sender.call("drop me", 10s); });
  EXPECT_TRUE(ends.receiver.receive().value().wants_reply());
  EXPECT_FAILS(caller.join(), Errc::no_reply);
}

REAL_TEST(ProcessCall, AnOversizedReplyNamesTheLimitAtBothEnds) {
  BothEnds ends({.max_message = 4});
  auto caller = start([&] { return ends.sender.call("", 10s); });
  for (const mt::Error& error :
       {ends.receiver.receive().value().reply("12345").error(), caller.join().error()}) {
    EXPECT_EQ(error, Errc::too_large);
    EXPECT_EQ(error.limit(), 4);
  }
}

REAL_TEST(ProcessCall, TheCallersDeadlineTravels) {
  const auto mailbox = make_mailbox();
  const mt::Deadline deadline = 20s;
  Peer peer([&] {
    auto receiver = mailbox.open_receiver().value();
    EXPECT_TRUE(receiver.receive().value().deadline().is_never());
    auto call = receiver.receive().value();
    EXPECT_EQ(call.deadline(), deadline);
    EXPECT_OK(call.reply(""));
    EXPECT_FAILS(call.reply("again"), std::errc::invalid_argument);
  });
  const auto sender = mailbox.open_sender().value();
  const mt::DeadlineScope scope(deadline);
  EXPECT_OK(sender.send("plain"));
  EXPECT_OK(sender.call("call"));
  EXPECT_TRUE(peer.passes());
}

VIRTUAL_TEST(ProcessCall, ALateReplyNeverReachesALaterCall) {
  BothEnds ends({.max_calls = 1});
  auto first = start([&] { return ends.sender.call("first", 1s); });
  auto late = ends.receiver.receive().value();
  EXPECT_FAILS(first.join(), Errc::timed_out);
  EXPECT_FAILS(ends.sender.call("never read", 1s), Errc::timed_out);
  auto second = start([&] { return reply_to(ends.sender, "second"); });
  auto current = ends.receiver.receive().value();
  EXPECT_EQ(current.bytes(), "second");
  EXPECT_EQ(ends.sender.call("no slot", 1s).error().limit(), 1);
  EXPECT_OK(late.reply("late"));
  EXPECT_OK(current.reply("right"));
  EXPECT_EQ(second.join(), "right");
}

REAL_TEST(ProcessCall, CallersThatGiveUpAtAnyInstantGetNoWrongReply) {
  const auto mailbox = make_mailbox({.capacity = 4, .max_calls = 2});
  Peer peer([&] {
    auto receiver = mailbox.open_receiver().value();
    echo_calls(receiver);
  });
  const auto sender = mailbox.open_sender().value();
  EXPECT_EQ(reply_to(sender, "first"), "first");
  std::mt19937 random(7);
  mt::exec_all_task(upto(3), [&](int) {
    for (int round = 0; round < 300; ++round) {
      const std::string text(random() % 60000, static_cast<char>(random()));
      const auto reply = sender.call(text, std::chrono::microseconds(random() % 400));
      ASSERT_TRUE(reply ? *reply == text : reply.failed_with(Errc::timed_out));
    }
  });
  EXPECT_EQ(reply_to(sender, "last"), "last");
}

REAL_TEST(ProcessCall, TheRequestContextTravelsWithCallsAndTakesNoRoomFromThem) {
  const auto mailbox = make_mailbox({.ring_bytes = 64, .max_message = 32, .max_calls = 2});
  const std::string baggage = pattern(mt::RequestContext::max_bytes - 5, 1);
  Peer peer([&] {
    auto receiver = mailbox.open_receiver().value();
    while (auto message = receiver.receive()) {
      const mt::RequestContext context = message->context();
      const std::string_view value = context.get("b").value_or("");
      EXPECT_TRUE(baggage.starts_with(value));
      if (!message->wants_reply()) {
        EXPECT_EQ(context.id() + value.size(), 0);
      } else {
        message->reply(fmt::format("{} {}", context.id(), value.size())).value();
      }
    }
  });
  const auto sender = mailbox.open_sender().value();
  mt::exec_all_task(std::vector<std::size_t>{baggage.size(), 1, 9, baggage.size() - 1},
                    [&](std::size_t size) {
                      const mt::RequestScope scope(
                          mt::RequestContext().with_id(size).with("b", baggage.substr(0, size)).value());
                      EXPECT_EQ(reply_to(sender, std::string(32, 'x')), fmt::format("{0} {0}", size));
                      EXPECT_OK(sender.send("plain"));
                    });
  EXPECT_EQ(reply_to(sender, ""), "0 0");
  mailbox.close();
  EXPECT_TRUE(peer.passes());
}

REAL_TEST(ProcessCall, WaitsOutliveTheHandlesThatBeganThem) {
  const auto mailbox = make_mailbox({.capacity = 1});
  auto sender = std::make_unique<mt::ProcessSender>(mailbox.open_sender().value());
  EXPECT_OK(sender->send("first"));
  auto sending = start([&] { return sender->send("second", 10s); });
  mt::yield();
  sender.reset();
  EXPECT_FAILS(sending.join(), Errc::closed);

  auto receiver = std::make_unique<mt::ProcessReceiver>(mailbox.open_receiver().value());
  EXPECT_EQ(next_text(*receiver), "first");
  auto receiving = start([&] { return next_text(*receiver); });
  mt::yield();
  receiver.reset();
  EXPECT_OK(mailbox.open_sender().value().send("third"));
  EXPECT_EQ(receiving.join(), "third");
}

// Quick answers make both sides spin in place of the bell, and the pauses make them stop again.
REAL_TEST(ProcessCall, NoAnswerIsLostAsCallersStartAndStopSpinning) {
  const auto mailbox = make_mailbox();
  const Peer receiver([&] {
    mt::ProcessReceiver own = mailbox.open_receiver().value();
    echo_calls(own);
  });
  const mt::ProcessSender sender = mailbox.open_sender().value();
  for (const int callers : {1, 2, 5}) {
    mt::exec_all_task(upto(callers), [&](int caller) {
      for (int number = 0; number < 3000; ++number) {
        const std::string request = fmt::format("{} {}", caller, number);
        ASSERT_EQ(reply_to(sender, request), request);
        if (number % 500 == caller) mt::sleep(1ms).value();
      }
    });
  }
  mailbox.close();
}

SCHEDULER_TEST(ProcessCall, ASpinEndsAtTheDeadline, .idle_spin = 1h) {
  const auto mailbox = make_mailbox();
  const Peer other([&] {
    mt::ProcessReceiver own = mailbox.open_receiver().value();
    while (auto call = own.receive()) {
      if (call->bytes() == "slow") std::ignore = hang();
      mt::sleep(1ms).value();  // So that the caller sleeps once, and learns to spin.
      call->reply("done").value();
    }
  });
  const mt::ProcessSender sender = mailbox.open_sender().value();
  for (int count = 0; count < 3; ++count) EXPECT_EQ(reply_to(sender, "quick"), "done");
  EXPECT_FAILS(sender.call("slow", 50ms), Errc::timed_out);
}
