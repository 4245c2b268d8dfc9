#include "support/test.h"

using Doubling = mt::Call<int, int>;

VIRTUAL_TEST(Call, GetsATypedReplyAndCarriesTheDeadline) {
  using Naming = mt::Call<char, std::unique_ptr<std::string>>;
  mt::Mailbox<std::variant<double, Doubling, Naming>> mailbox;
  const auto receiver = start([&] {
    auto doubling = std::get<Doubling>(mailbox.receive().value());
    EXPECT_EQ(doubling.deadline().remaining(), 3s);
    doubling.reply(2 * doubling.request);
    doubling.reply(-1);
    auto naming = std::get<Naming>(mailbox.receive().value());
    naming.reply(std::make_unique<std::string>(1, naming.request));
  });
  const mt::DeadlineScope budget(3s);
  EXPECT_EQ(mailbox.address().call(21, 1h).value(), 42);
  EXPECT_EQ(*mailbox.address().call('x').value(), "x");
}

VIRTUAL_TEST(Call, ALateReplyIsHarmless) {
  mt::Mailbox<Doubling> mailbox;
  const auto late = mailbox.address().call(1, 1s);
  EXPECT_EQ(outcome(late), "call mailbox: Deadline passed (the request may have been sent)");
  auto next = start([&] { return mailbox.address().call(2); });
  for (const bool awaited : {false, true}) {
    Doubling call = mailbox.receive().value();
    EXPECT_EQ(call.is_awaited(), awaited);
    call.reply(2 * call.request);
  }
  EXPECT_EQ(next.join().value(), 4);
}

VIRTUAL_TEST(Call, EveryWayOfGettingNoReplyHasItsError) {
  std::optional<mt::Mailbox<Doubling>> mailbox(mt::MailboxOptions{.capacity = 1});
  const auto address = mailbox->address();
  const auto call = [&] { return address.call(1); };

  auto dropped = start(call);
  (void)mailbox->receive();
  EXPECT_FAILS(dropped.join(), Errc::no_reply);

  auto refused = start(call);
  mailbox->receive()->reply(mt::Error(std::errc::permission_denied, "double"));
  EXPECT_EQ(outcome(refused.join()), "double mailbox: Permission denied (the request may have been sent)");

  auto inside = start(call);
  auto in_line = start(call);
  mt::yield();
  EXPECT_FALSE(address.call(1, 1s).error().may_have_been_sent());
  mailbox.reset();
  for (auto* task : {&inside, &in_line}) {
    const mt::Error error = task->join().error();
    EXPECT_EQ(error, Errc::closed);
    EXPECT_FALSE(error.may_have_been_sent());
  }
}

REAL_TEST(Call, IsNotSentOnceTheCallerIsTooLate) {
  const mt::Mailbox<Doubling> mailbox;
  EXPECT_FAILS(mailbox.address().call(1, 0s), Errc::timed_out);
  (void)start([&] { EXPECT_FAILS(mailbox.address().call(1), Errc::cancelled); });
  EXPECT_EQ(mailbox.stats().accepted, 0);
}

REAL_TEST(Call, OnceSeenItMayHaveBeenSentWhateverEndsIt) {
  mt::Mailbox<Doubling> first;
  const auto call = [&] { return first.address().call(1).error(); };
  auto forwarded = start(call);
  {
    const mt::Mailbox<Doubling> second;
    EXPECT_OK(second.address().send(first.receive().value()));
  }
  EXPECT_TRUE(forwarded.join().may_have_been_sent());
  auto failed_further_on = start(call);
  first.receive()->reply(mt::Error(Errc::closed, "an inner call"));
  EXPECT_TRUE(failed_further_on.join().may_have_been_sent());
}
