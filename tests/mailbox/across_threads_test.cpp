#include <random>

#include "support/test.h"

namespace {

/// Runs `body` on a new thread, in a scheduler or without one.
std::jthread on_thread(bool with_scheduler, std::function<void()> body) {
  return std::jthread(
      [with_scheduler, body = std::move(body)] { with_scheduler ? void(mt::run(body)) : body(); });
}

}  // namespace

TEST(MailboxAcrossThreads, EverySendersOrderIsKeptAndNothingAcceptedIsLost) {
  using Message = std::unique_ptr<std::pair<std::size_t, int>>;
  for (const std::size_t capacity : {1U, 5U, 256U}) {
    mt::Mailbox<Message> mailbox({.capacity = capacity});
    std::array<int, 4> next{};
    const auto receiver = on_thread(capacity != 5, [&] {
      while (const auto message = mailbox.receive())
        ASSERT_EQ((*message)->second, next.at((*message)->first)++);
      EXPECT_THAT(next, testing::Each(3000));
      EXPECT_LE(mailbox.stats().high_water, capacity);
    });
    std::vector<std::jthread> senders;
    for (std::size_t sender = 0; sender < next.size(); ++sender) {
      senders.push_back(on_thread(sender % 2 == 0, [address = mailbox.address(), sender] {
        for (const int n : upto(3000)) {
          auto message = std::make_unique<std::pair<std::size_t, int>>(sender, n);
          if (n % 3 == 0 && address.try_send(std::move(message))) continue;
          if (n % 3 == 1 && address.send(std::move(message), n % 7 * 1us)) continue;
          ASSERT_OK(address.send(std::move(message), 60s));
        }
      }));
    }
    senders.clear();
    mailbox.close();
  }
}

REAL_TEST(MailboxAcrossThreads, EachKindOfSendWakesAnIdleScheduler) {
  mt::Mailbox<mt::Call<int, void>> calls;
  mt::Mailbox<int> numbers;
  for (const bool from_scheduler : {false, true}) {
    for (const int kind : upto(3)) {
      const auto sender = on_thread(from_scheduler, [&] {
        std::this_thread::sleep_for(5ms);  // So that the receiver is likely asleep.
        EXPECT_OK(kind == 0   ? numbers.address().try_send(0)
                  : kind == 1 ? numbers.address().send(1)
                              : calls.address().call(2));
      });
      if (mt::wait_for_mail({&numbers, &calls}, 60s).value() == 0) {
        EXPECT_EQ(numbers.try_receive().value(), kind);
      } else {
        calls.try_receive()->reply();
      }
    }
  }
}

REAL_TEST(MailboxAcrossThreads, ATimedWaitThatRacesAReplyACancelAndACloseHasOneOutcome) {
  auto others = mt::SchedulerThreads::start({.count = 2}).value();
  std::mt19937 random(3);  // NOLINT(cert-msc51-cpp): seeded on purpose
  const auto dawdle = [](mt::Duration span) {
    for (const mt::Deadline end = span; !end.passed();) {
    }
  };
  for (const int n : upto(500)) {
    mt::Mailbox<mt::Call<int, int>> mailbox({.capacity = 1});
    mt::Event cancel;
    const std::array<mt::Duration, 4> delays{random() % 100 * 1us, random() % 100 * 1us, random() % 100 * 1us,
                                             random() % 200 * 1us};
    mt::exec_all_task(
        [&] {
          auto caller = start([&] {
            const auto reply = mailbox.address().call(n, delays[3]);
            EXPECT_TRUE(reply ? *reply == n
                              : reply.failed_with(Errc::timed_out) || reply.failed_with(Errc::cancelled) ||
                                    reply.failed_with(Errc::closed));
            const mt::Shield shield;
            EXPECT_OK(mt::sleep(10us));  // A second wake-up would end this with an error.
          });
          EXPECT_OK(cancel.wait());
        },
        [&] {
          EXPECT_OK(others.run_on(0, [&] {
            while (auto call = mailbox.receive()) dawdle(delays[0]), call->reply(call->request);
          }));
        },
        [&] {
          EXPECT_OK(
              others.run_on(1, [&] { dawdle(delays[1]), mailbox.close(), dawdle(delays[2]), cancel.set(); }));
        });
  }
}

TEST(MailboxAcrossThreads, ACloseThatRacesSendsLosesNothingAccepted) {
  for (int round = 0; round < 200; ++round) {
    mt::Mailbox<int> mailbox({.capacity = 4});
    std::atomic<int> accepted = 0;
    int received = 0;
    {
      const auto send = [&] {
        while (mailbox.address().send(0)) ++accepted;
      };
      const std::array senders{on_thread(true, send), on_thread(false, send)};
      while (mailbox.receive()) {
        if (++received == round + 1) mailbox.close();
      }
    }
    EXPECT_EQ(received, accepted);
  }
}

REAL_TEST(MailboxAcrossThreads, ASchedulerStopsSpinningWhenTheTrafficDoes) {
  mt::Mailbox<mt::Call<int, int>> mailbox;
  const auto receiver = on_thread(true, [&] {
    while (auto call = mailbox.receive()) call->reply(0);
  });
  for (const int n : upto(2000)) EXPECT_OK(mailbox.address().call(n));
  mailbox.close();
  const std::uint64_t before = mt::scheduler_stats().polls;
  mt::sleep(100ms);
  EXPECT_LE(mt::scheduler_stats().polls - before, 10);
}
