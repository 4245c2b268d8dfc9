#include <rapidcheck.h>

#include <deque>

#include "support/test.h"

REAL_TEST(Mailbox, AgreesWithABoundedDeque) {
  EXPECT_TRUE(rc::check([](const std::vector<std::uint8_t>& steps) {
    const std::size_t capacity = *rc::gen::element(1U, 2U, 3U, 10U);
    mt::Mailbox<std::unique_ptr<int>> mailbox({.capacity = capacity});
    std::deque<int> model;
    mt::MailboxStats expected;
    for (const int step : steps) {
      if (step % 5 < 3) {
        auto message = std::make_unique<int>(step);
        const bool fits = model.size() < capacity;
        RC_ASSERT(mailbox.address().try_send(std::move(message)).failed_with(Errc::full) == !fits);
        RC_ASSERT((message == nullptr) == fits);
        if (fits) model.push_back(step);
        ++(fits ? expected.accepted : expected.refused);
        expected.high_water = std::max(expected.high_water, model.size());
      } else if (model.empty()) {
        RC_ASSERT(mailbox.try_receive().failed_with(Errc::empty));
      } else {
        RC_ASSERT(*mailbox.try_receive().value() == model.front());
        model.pop_front();
      }
      const mt::MailboxStats stats = mailbox.stats();
      RC_ASSERT(std::tuple(stats.length, stats.high_water, stats.accepted, stats.refused) ==
                std::tuple(model.size(), expected.high_water, expected.accepted, expected.refused));
    }
  }));
}

REAL_TEST(Mailbox, HoldsOverAlignedMessagesAnd256ByDefault) {
  struct alignas(128) Wide {
    Wide() = default;
    Wide(Wide&& /*other*/) noexcept { EXPECT_EQ(reinterpret_cast<std::uintptr_t>(this) % 128, 0); }
  };
  const mt::Mailbox<Wide> mailbox;
  for (int i = 0; i < 256; ++i) EXPECT_OK(mailbox.address().try_send({}));
  EXPECT_EQ(outcome(mailbox.address().try_send({})), "send mailbox: The queue is full (limit 256)");
  EXPECT_THROW(mt::Mailbox<int>({.capacity = 0}), mt::BadResult);
  EXPECT_THROW(mt::Mailbox<int>({.capacity = SIZE_MAX}), mt::BadResult);
}

VIRTUAL_TEST(Mailbox, WaitingSendersAreServedInTurnAndNotOvertaken) {
  mt::Mailbox<char> mailbox({.capacity = 1});
  const mt::Address<char> address = mailbox.address();
  EXPECT_OK(address.send('-'));
  const auto senders = start([&] {
    mt::exec_all_task(std::string("abc"), [&](char name) {
      for (int i = 0; i < 2; ++i) EXPECT_OK(address.send(name));
    });
  });
  std::string order;
  while (mt::sleep(1s) && order.size() < 7) {
    order += mailbox.receive().value();
    if (order.size() < 5) {
      EXPECT_FAILS(address.try_send('x'), Errc::full);
    }
  }
  EXPECT_EQ(order, "-abcabc");
}

VIRTUAL_TEST(Mailbox, ASendThatGivesUpKeepsItsMessageAndNamesTheCause) {
  mt::Mailbox<std::string> mailbox({.name = "orders", .capacity = 1});
  EXPECT_OK(mailbox.address().send("first"));
  std::string message = "second";
  EXPECT_EQ(outcome(mailbox.address().send(std::move(message), 1s)),
            "send orders: Deadline passed: the mailbox is full (limit 1)");
  (void)start([&] { EXPECT_FAILS(mailbox.address().send(std::move(message)), Errc::cancelled); });
  EXPECT_EQ(message, "second");
  EXPECT_EQ(mailbox.receive().value(), "first");
  EXPECT_FAILS(mailbox.receive(1s), Errc::timed_out);
}

VIRTUAL_TEST(Mailbox, CloseRefusesSendersButKeepsWhatIsInside) {
  mt::Mailbox<int> mailbox({.capacity = 1});
  EXPECT_OK(mailbox.address().send(1));
  auto waiting = start([&] { return mailbox.address().send(2); });
  mt::yield();
  mailbox.close();
  EXPECT_FAILS(waiting.join(), Errc::closed);
  EXPECT_FAILS(mailbox.address().try_send(3), Errc::closed);
  EXPECT_EQ(mailbox.receive().value(), 1);
  EXPECT_FAILS(mailbox.receive(), Errc::closed);
}

REAL_TEST(Mailbox, CloseWakesTheReceiverAndASecondReceiverIsRefused) {
  mt::Mailbox<int> mailbox;
  auto receiver = start([&] { return mailbox.receive(); });
  mt::yield();
  EXPECT_FAILS(mailbox.receive(), Errc::busy);
  mailbox.address().close();
  EXPECT_FAILS(receiver.join(), Errc::closed);
}

TEST(Mailbox, ItsEndDestroysItsMessagesThoughAddressesRemain) {
  const auto shared = std::make_shared<int>();
  std::optional<mt::Mailbox<std::shared_ptr<int>>> mailbox(std::in_place);
  const auto address = mailbox->address();
  EXPECT_OK(address.send(std::shared_ptr(shared)));
  mailbox.reset();
  EXPECT_EQ(shared.use_count(), 1);
  EXPECT_FAILS(address.send({}), Errc::closed);
}

REAL_TEST(Mailbox, ABatchTakesWhatIsThereUpToItsBound) {
  mt::Mailbox<int> mailbox;
  for (const int n : upto(5)) EXPECT_OK(mailbox.address().send(n));
  std::vector<int> batch;
  EXPECT_EQ(mailbox.receive_batch(batch, 3).value(), 3);
  EXPECT_EQ(mailbox.receive_batch(batch, 3).value(), 2);
  EXPECT_THAT(batch, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_FAILS(mailbox.receive_batch(batch, 3, 0s), Errc::timed_out);
}

VIRTUAL_TEST(Mailbox, ABatchMakesRoomForAllTheSendersThatWait) {
  mt::Mailbox<int> mailbox({.capacity = 3});
  auto senders =
      start([&] { mt::exec_all_task(upto(6), [&](int number) { return mailbox.address().send(number); }); });
  mt::sleep(1s).value();
  std::vector<int> batch;
  EXPECT_EQ(mailbox.receive_batch(batch, 10).value(), 3);
  EXPECT_OK(senders.wait(1s));
  EXPECT_EQ(mailbox.receive_batch(batch, 10).value(), 3);
  EXPECT_THAT(batch, ElementsAre(0, 1, 2, 3, 4, 5));
}

VIRTUAL_TEST(Mailbox, AWaitOnSeveralWakesForAnyAndTakesTurns) {
  mt::Mailbox<int> numbers;
  mt::Mailbox<std::string> texts;
  const auto which = [&] { return mt::wait_for_mail({&numbers, &texts}, 10s); };
  EXPECT_FAILS(which(), Errc::timed_out);
  const mt::Timer later = mt::after(1s, [&] { EXPECT_OK(texts.address().send("x")); }).value();
  EXPECT_EQ(which().value(), 1);
  EXPECT_OK(numbers.address().send(1));
  EXPECT_THAT(std::vector({*which(), *which(), *which()}), ElementsAre(0, 1, 0));
  EXPECT_OK(numbers.try_receive());
  EXPECT_OK(texts.try_receive());
  numbers.close();
  EXPECT_EQ(which().value(), 0);
  EXPECT_FAILS(numbers.try_receive(), Errc::closed);
}

REAL_TEST(Mailbox, SendingYieldsOnlyInAFlood) {
  const mt::Mailbox<int> mailbox({.capacity = 100'000});
  const auto other = start([] {});
  int sent = 0;
  for (; !other.done(); ++sent) ASSERT_OK(mailbox.address().send(0));
  EXPECT_GT(sent, 1000);
}

REAL_TEST(Mailbox, EndlessMailCannotOutlastTheDeadline) {
  mt::Mailbox<int> mailbox;
  const mt::Deadline deadline = 5ms;
  mt::Result<int> received;
  while (mailbox.address().try_send(0) && (received = mailbox.receive(deadline))) {
  }
  EXPECT_FAILS(received, Errc::timed_out);
}
