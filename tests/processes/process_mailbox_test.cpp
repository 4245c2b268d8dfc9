#include <filesystem>

#include "processes/peers.h"

REAL_TEST(ProcessMailbox, CarriesEverySizeAroundASmallRingInEachSendersOrder) {
  constexpr std::size_t longest = 300;
  const auto mailbox = make_mailbox({.capacity = 5, .ring_bytes = longest + 33, .max_message = longest + 1});
  const auto messages_of = [](char sender) {
    std::vector<std::string> messages;
    for (std::size_t size = 0; size <= longest; ++size) messages.push_back(sender + pattern(size, size));
    std::shuffle(messages.begin(), messages.end(), std::mt19937(static_cast<unsigned>(sender)));
    return messages;
  };
  std::vector<Peer> peers;
  for (const char name : {'a', 'b', 'c'}) {
    peers.emplace_back([&] {
      const auto sender = mailbox.open_sender().value();
      for (const std::string& message : messages_of(name)) ASSERT_OK(sender.send(message, 10s));
    });
  }
  auto receiver = mailbox.open_receiver().value();
  std::map<char, std::vector<std::string>> received;
  for (std::size_t count = 0; count < 3 * (longest + 1); ++count) {
    const auto message = receiver.receive(10s).value();
    received[message.bytes()[0]].emplace_back(message.bytes());
  }
  for (const char name : {'a', 'b', 'c'}) EXPECT_EQ(received[name], messages_of(name));
  for (Peer& peer : peers) EXPECT_TRUE(peer.passes());
}

REAL_TEST(ProcessMailbox, TrySendIsRefusedWhenFullByCountAndStatsTellIt) {
  BothEnds ends({.capacity = 2});
  EXPECT_OK(ends.sender.try_send(""));
  EXPECT_OK(ends.sender.try_send("b"));
  EXPECT_FAILS(ends.sender.try_send("c"), Errc::full);
  EXPECT_EQ(next_text(ends.receiver), "");
  const mt::MailboxStats stats = ends.mailbox.stats();
  EXPECT_THAT((std::array{stats.length, stats.high_water, stats.accepted, stats.refused}),
              ElementsAre(1, 2, 2, 1));
  EXPECT_OK(ends.sender.try_send("c"));
}

REAL_TEST(ProcessMailbox, TrySendIsRefusedWhenFullByBytes) {
  BothEnds ends({.ring_bytes = 100, .max_message = 68});
  EXPECT_OK(ends.sender.try_send(pattern(30, 1)));
  EXPECT_FAILS(ends.sender.try_send(pattern(7, 2)), Errc::full);
  EXPECT_OK(ends.sender.try_send(pattern(6, 3)));
  EXPECT_EQ(next_text(ends.receiver), pattern(30, 1));
  EXPECT_EQ(next_text(ends.receiver), pattern(6, 3));
  EXPECT_FAILS(ends.receiver.try_receive(), Errc::empty);
}

VIRTUAL_TEST(ProcessMailbox, SendsParkInOrderUntilRoomOrTheirDeadline) {
  BothEnds ends({.capacity = 1});
  EXPECT_OK(ends.sender.send("a"));
  auto second = start([&] { EXPECT_OK(ends.sender.send("b")); });
  auto hasty = start([&] { return ends.sender.send("never", 1s); });
  auto third = start([&] { EXPECT_OK(ends.sender.send("c")); });
  const Stopwatch watch;
  EXPECT_FAILS(hasty.join(), Errc::timed_out);
  EXPECT_EQ(watch.elapsed(), 1s);
  for (const char* text : {"a", "b", "c"}) EXPECT_EQ(next_text(ends.receiver), text);
  EXPECT_FAILS(ends.receiver.receive(1s), Errc::timed_out);
}

REAL_TEST(ProcessMailbox, PlainThreadsSendAndCall) {
  BothEnds ends({.capacity = 2, .max_calls = 2});
  const auto echo = start([&] { echo_calls(ends.receiver); });
  std::atomic<int> finished = 0;
  std::vector<std::jthread> threads;
  for (const int thread : upto(3)) {
    threads.emplace_back([&, thread] {
      for (const int round : upto(200)) {
        const std::string text = fmt::format("{}.{}", thread, round);
        EXPECT_OK(ends.sender.send(text, 10s));
        EXPECT_EQ(reply_to(ends.sender, text), text);
      }
      ++finished;
    });
  }
  EXPECT_TRUE(eventually([&] { return finished == 3; }));
}

REAL_TEST(ProcessMailbox, AnIdleReceiverIsWokenByEachLoneMessage) {
  const auto there = make_mailbox();
  const auto back = make_mailbox();
  Peer peer([&] {
    auto receiver = there.open_receiver().value();
    const auto sender = back.open_sender().value();
    while (const auto message = receiver.receive()) EXPECT_OK(sender.try_send(message->bytes()));
  });
  const auto sender = there.open_sender().value();
  auto receiver = back.open_receiver().value();
  const mt::Deadline end = 30s;
  for (const int round : upto(1000)) {
    ASSERT_OK(sender.try_send(std::to_string(round)));
    ASSERT_EQ(receiver.receive(end).value().bytes(), std::to_string(round));
    ASSERT_FALSE(end.passed());
  }
  there.close();
  EXPECT_TRUE(peer.passes());
}

REAL_TEST(ProcessMailbox, AnOversizedMessageNamesTheLimit) {
  const BothEnds ends({.max_message = 4});
  for (const mt::Error& error : {ends.sender.try_send("12345").error(), ends.sender.send("12345").error(),
                                 ends.sender.call("12345").error()}) {
    EXPECT_EQ(error, Errc::too_large);
    EXPECT_EQ(error.limit(), 4);
    EXPECT_FALSE(error.may_have_been_sent());
  }
}

REAL_TEST(ProcessMailbox, CloseRefusesWaitingAndLaterSendsButKeepsWhatIsInside) {
  BothEnds ends({.capacity = 1});
  EXPECT_OK(ends.sender.send("inside"));
  auto waiting = start([&] { return ends.sender.send("waiting", 10s); });
  EXPECT_TRUE(Peer([&] { ends.mailbox.close(); }).passes());
  EXPECT_FAILS(waiting.join(), Errc::closed);
  EXPECT_FAILS(ends.sender.try_send("later"), Errc::closed);
  EXPECT_FAILS(ends.sender.call("later"), Errc::closed);
  EXPECT_EQ(next_text(ends.receiver), "inside");
  EXPECT_FAILS(ends.receiver.receive(), Errc::closed);
}

REAL_TEST(ProcessMailbox, AServicePostsPastAFullRingInOrder) {
  BothEnds ends({.capacity = 1});
  const auto services = mt::Services::start({.workers = {.count = 1}}).value();
  const auto service = services
                           .spawn<int>([&](int& count, mt::ServiceContext& context) {
                             for (const int number : upto(count))
                               EXPECT_OK(context.post(ends.sender, std::to_string(number)));
                           })
                           .value();
  EXPECT_OK(service.send(20));
  EXPECT_TRUE(eventually([&] { return service.stats().outbox_length == 19; }));
  for (const int number : upto(20)) EXPECT_EQ(next_text(ends.receiver), std::to_string(number));
}

REAL_TEST(ProcessMailbox, LeavesNoFileAndNoDescriptor) {
  const std::size_t descriptors = open_descriptors();
  {
    const BothEnds ends;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
      std::error_code ignored;
      EXPECT_THAT(read_symlink(entry.path(), ignored).string(), testing::Not(HasSubstr("/dev/shm")));
    }
    mt::yield();
  }
  EXPECT_TRUE(eventually([&] { return open_descriptors() == descriptors; }));
}

TEST(ProcessMailbox, RefusesBadOptions) {
  using Options = mt::ProcessMailboxOptions;
  for (const auto& [field, name] : {std::pair{&Options::capacity, "capacity"},
                                    {&Options::ring_bytes, "ring_bytes"},
                                    {&Options::max_message, "max_message"},
                                    {&Options::max_senders, "max_senders"},
                                    {&Options::max_calls, "max_calls"}}) {
    for (const std::size_t value : {std::size_t{0}, SIZE_MAX}) {
      Options options;
      options.*field = value;
      EXPECT_THAT(outcome(mt::ProcessMailbox::create(options)), HasSubstr(fmt::format("{} is zero", name)));
    }
  }
  EXPECT_FAILS(mt::ProcessMailbox::create({.ring_bytes = 100, .max_message = 69}),
               std::errc::invalid_argument);
}
