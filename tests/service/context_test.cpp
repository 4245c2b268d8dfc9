// Posts and timers.

#include "service/helpers.h"

REAL_TEST(Post, ACongestedReceiverHoldsUpNoOtherAndGetsAllInOrder) {
  mt::Mailbox<int> congested({.capacity = 1});
  mt::Mailbox<int> open;
  const auto services = start_services(2);
  const Actor sender = spawn_actor(services, {.outbox_capacity = 3});
  perform(sender, [&](mt::ServiceContext& context) {
    for (const int n : upto(4)) EXPECT_OK(context.post(congested.address(), int{n}));
    EXPECT_THAT(outcome(context.post(congested.address(), -1)), HasSubstr("outbox (limit 3)"));
    EXPECT_OK(context.post(open.address(), 7));
  });
  EXPECT_EQ(open.try_receive().value(), 7);
  EXPECT_EQ(sender.stats().outbox_length, 3);
  tell(sender, [&] { EXPECT_OK(congested.address().send(4)); });
  for (const int n : upto(5)) EXPECT_EQ(congested.receive(60s).value(), n);
}

REAL_TEST(Post, TheSenderIsWokenWhenRoomAppears) {
  struct Producer {
    void on_start(mt::ServiceContext& context) { on_room(context); }
    void on_room(mt::ServiceContext& context) {
      while (next < 5000 && context.post(to, std::make_unique<int>(next))) ++next;
    }
    void operator()(int& /*unused*/) const {}

    mt::Address<std::unique_ptr<int>> to;
    int next = 0;
  };
  const auto services = start_services(2);
  for (const std::size_t outbox : {1U, 16U}) {
    mt::Mailbox<std::unique_ptr<int>> mailbox({.capacity = 2});
    EXPECT_OK(services.spawn<int>(Producer{mailbox.address()}, {.outbox_capacity = outbox}));
    for (const int n : upto(5000)) ASSERT_EQ(*mailbox.receive(60s).value(), n);
  }
}

REAL_TEST(Post, WhatIsNotSentDiesWithTheSenderOrTheReceiverCounted) {
  const auto token = std::make_shared<int>();
  const auto services = start_services(2);
  for (const bool sender_ends : {true, false}) {
    mt::Mailbox<std::shared_ptr<int>> mailbox({.capacity = 1});
    const Actor sender = spawn_actor(services);
    perform(sender, [&](mt::ServiceContext& context) {
      for (int i = 0; i < 4; ++i) EXPECT_OK(context.post(mailbox.address(), std::shared_ptr(token)));
    });
    sender_ends ? sender.close() : mailbox.close();
    EXPECT_TRUE(eventually([&] { return token.use_count() == 2; }));
    EXPECT_EQ(sender.stats().posts_dropped, 3);
    EXPECT_OK(mailbox.try_receive());
    EXPECT_FALSE(mailbox.try_receive());
  }
}

REAL_TEST(Post, ToItsOwnFullMailboxDoesNotDeadlock) {
  mt::Semaphore handled(0);
  const auto services = start_services(1);
  const Actor loner = spawn_actor(services, {.capacity = 1});
  tell(loner, [&](mt::ServiceContext& context) {
    for (int i = 0; i < 10; ++i)
      EXPECT_OK(context.post(loner, [&](mt::ServiceContext&) { handled.release(); }));
  });
  for (int i = 0; i < 10; ++i) EXPECT_OK(handled.acquire(60s));
}

REAL_TEST(ServiceTimer, MoreThanTheMailboxHoldsAllFireWithNoOtherTraffic) {
  const auto services = start_services(2);
  for (const auto placement : {mt::Placement::shared, mt::Placement::dedicated, mt::Placement::main}) {
    mt::Mailbox<int> fired;
    tell(spawn_actor(services, {.placement = placement, .capacity = 10}),
         [to = fired.address()](mt::ServiceContext& context) {
           const mt::Deadline due = 10ms;
           for (const int n : upto(20)) {
             EXPECT_OK(
                 context.after(due, [=](mt::ServiceContext&) { EXPECT_OK(to.send(due.passed() ? n : -1)); }));
           }
         });
    for (const int n : upto(20)) EXPECT_EQ(fired.receive(60s).value(), n);
  }
}

REAL_TEST(ServiceTimer, FiresThoughTheWorkerThatSetItIsBlocked) {
  mt::Event fired;
  const auto services = start_services(2);
  perform(spawn_actor(services), [&](mt::ServiceContext& context) {
    EXPECT_OK(context.after(20ms, [&](mt::ServiceContext&) { fired.set(); }));
  });
  perform(spawn_actor(services), [&] { EXPECT_TRUE(hog_until(fired)); });
}

VIRTUAL_TEST(ServiceTimer, APeriodicOneSkipsBusyTicksSurvivesAThrowAndCancelsItself) {
  const auto services = start_services(1);
  const Stopwatch watch;
  std::vector<mt::Duration> ticks;
  mt::TimerId id{};
  perform(spawn_actor(services, {.placement = mt::Placement::main, .max_timers = 2}),
          [&](mt::ServiceContext& context) {
            id = context
                     .every(10s,
                            [&](mt::ServiceContext& own) {
                              ticks.push_back(watch.elapsed());
                              if (ticks.size() == 1) mt::sleep(25s);
                              if (ticks.size() == 2) throw std::range_error("boom");
                              if (ticks.size() == 3) own.cancel(id);
                            })
                     .value();
            const mt::TimerId never = context.after(1s, [](mt::ServiceContext&) { ADD_FAILURE(); }).value();
            EXPECT_THAT(outcome(context.after(1s, {})), HasSubstr("(limit 2)"));
            EXPECT_THAT(outcome(context.every(0s, {})), HasSubstr("must be positive"));
            context.cancel(never);
          });
  mt::sleep(1h);
  EXPECT_THAT(ticks, ElementsAre(10s, 40s, 50s));
  EXPECT_THAT(CapturedLog::take(), HasSubstr("threw: boom"));
}

REAL_TEST(Post, EachReceiverHasItsOwnShareOfTheOutbox) {
  const mt::Mailbox<int> stuck({.capacity = 1});
  mt::Mailbox<int> slow({.capacity = 1});
  const auto services = start_services(1);
  perform(spawn_actor(services, {.outbox_capacity = 2}), [&](mt::ServiceContext& context) {
    while (context.post(stuck.address(), 0)) {
    }
    for (const int n : upto(3)) EXPECT_OK(context.post(slow.address(), int{n}));
  });
  for (const int n : upto(3)) EXPECT_EQ(slow.receive(60s).value(), n);
}
