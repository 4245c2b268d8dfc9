#include "service/helpers.h"
#include "support/process.h"

namespace {

struct Add {
  int amount;
};
struct Total {};
struct Exit {};
using CounterMessage = std::variant<Add, Exit, mt::Call<Total, int>>;

struct Counter {
  void operator()(Add& add) {
    const int before = total;
    mt::yield();  // Another message now would lose this update.
    total = before + add.amount;
  }
  void operator()(Exit&, mt::ServiceContext& context) const { context.exit(); }
  void operator()(mt::Call<Total, int>& call) const { call.reply(total); }

  int total = 0;
};

constexpr std::array placements{mt::Placement::shared, mt::Placement::dedicated, mt::Placement::main};

}  // namespace

REAL_TEST(Service, HandlesOneMessageAtATimeWhereverItRuns) {
  const auto services = start_services(2);
  for (const mt::Placement placement : placements) {
    const auto counter =
        services.spawn<CounterMessage>(Counter(), {.placement = placement, .capacity = 8}).value();
    const auto add = [&] {
      for (int i = 0; i < 500; ++i) EXPECT_OK(counter.send(Add{1}));
    };
    mt::exec_all_task(add, add, [&] { return mt::offload(add); });
    EXPECT_EQ(counter.call(Total()).value(), 1500);
    EXPECT_EQ(counter.stats().mailbox.accepted, 1501);
  }
}

REAL_TEST(Service, RunsWhereItWasPlaced) {
  const auto services = start_services(1);
  std::vector<std::thread::id> threads;
  for (const mt::Placement placement : placements) {
    for (int twice = 0; twice < 2; ++twice) {
      perform(spawn_actor(services, {.placement = placement}),
              [&] { threads.push_back(std::this_thread::get_id()); });
    }
  }
  EXPECT_EQ(threads[0], threads[1]);
  EXPECT_EQ(std::set(threads.begin(), threads.end()).size(), 4);
  EXPECT_EQ(threads[4], std::this_thread::get_id());
}

TEST(Service, WorksFromAPlainThread) {
  auto services = start_services(2);
  const auto counter = services.spawn<CounterMessage>(Counter()).value();
  EXPECT_OK(counter.send(Add{3}));
  EXPECT_EQ(counter.call(Total()).value(), 3);
  EXPECT_THAT(outcome(services.spawn<CounterMessage>(Counter(), {.placement = mt::Placement::main})),
              HasSubstr("inside a scheduler"));
  EXPECT_OK(services.stop(60s));
}

REAL_TEST(Service, IsFoundByNameWhileItRuns) {
  const auto services = start_services(1);
  const auto spawn = [&] { return services.spawn<CounterMessage>(Counter(), {.name = "counter"}); };
  const auto counter = spawn().value();
  EXPECT_FAILS(spawn(), Errc::name_taken);
  EXPECT_OK(services.find<CounterMessage>("counter")->send(Add{2}));
  EXPECT_EQ(counter.call(Total()).value(), 2);
  EXPECT_THAT(outcome(services.find<int>("counter")), HasSubstr("another type of message"));
  counter.close();
  EXPECT_OK(counter.wait());
  EXPECT_EQ(outcome(services.find<CounterMessage>("counter")),
            "find counter: Not found: no service of that name is running");
  EXPECT_OK(spawn());
}

REAL_TEST(Service, BadOptionsNameTheCause) {
  const auto services = start_services(1);
  const auto spawn = [&](const mt::ServiceOptions& options) {
    return outcome(services.spawn<CounterMessage>(Counter(), options));
  };
  EXPECT_THAT(spawn({.capacity = 0}), HasSubstr("capacity is zero"));
  EXPECT_THAT(spawn({.cpu = 0}), HasSubstr("only a dedicated service"));
  EXPECT_THAT(spawn({.placement = mt::Placement::dedicated, .cpu = 100'000}), HasSubstr("may not use it"));
}

REAL_TEST(Service, CallsQueuedBehindAnExitAllFail) {
  const auto services = start_services(1);
  const auto counter =
      services.spawn<CounterMessage>(Counter(), {.placement = mt::Placement::main, .capacity = 64}).value();
  const auto replies = mt::exec_all_task(upto(101), [&](int n) {
    return n == 0 ? counter.send(Exit()).map([] { return 0; }) : counter.call(Total());
  });
  for (const auto& reply : replies | std::views::drop(1)) EXPECT_FAILS(reply, Errc::closed);
  EXPECT_OK(counter.wait());
}

REAL_TEST(Service, AHandlerThatThrowsOrNeverRepliesFailsOnlyThatCall) {
  using Asking = mt::Call<std::string, int>;
  const auto services = start_services(2);
  const auto service = services
                           .spawn<Asking>(
                               [kept = std::vector<Asking>()](Asking& call) mutable {
                                 if (call.request == "throw") throw std::range_error("boom");
                                 if (call.request == "keep") return kept.push_back(std::move(call));
                                 if (call.request == "answer") call.reply(1);
                               },
                               {.name = "moody"})
                           .value();
  EXPECT_FAILS(service.call("throw"), Errc::threw);
  EXPECT_FAILS(service.call("forget"), Errc::no_reply);
  EXPECT_FAILS(service.call("keep", 10ms), Errc::timed_out);
  EXPECT_OK(service.call("answer"));
  EXPECT_EQ(service.stats().exceptions, 1);
  EXPECT_EQ(CapturedLog::take(), "service \"moody\" threw: boom\n");
}

VIRTUAL_TEST(Service, ACallRunsUnderItsDeadlineAndIsSkippedOnceThatHasPassed) {
  using Asking = mt::Call<int, void>;
  const auto services = start_services(1);
  const Stopwatch watch;
  const auto service =
      services.spawn<Asking>([](Asking& call) { call.reply(hang()); }, {.placement = mt::Placement::main})
          .value();
  for (const auto& reply :
       mt::exec_all_task(std::array{2s, 1s}, [&](auto budget) { return service.call(0, budget); })) {
    EXPECT_FAILS(reply, Errc::timed_out);
  }
  service.close();
  EXPECT_OK(service.wait());
  EXPECT_EQ(watch.elapsed(), 2s);
  EXPECT_EQ(service.stats().handled, 1);
  EXPECT_EQ(service.stats().skipped, 1);
}

REAL_TEST(Service, AParkedHandlerPushesBackAndThenRecovers) {
  const auto services = start_services(2);
  mt::Event go;
  int handled = 0;
  const auto service = services
                           .spawn<int>(
                               [&](int& n) {
                                 go.wait().value();
                                 EXPECT_EQ(n, handled++);
                               },
                               {.capacity = 16})
                           .value();
  int accepted = 0;
  for (int i = 0; i < 10'000; ++i) accepted += service.try_send(int{accepted}) ? 1 : 0;
  EXPECT_THAT(accepted, testing::AnyOf(16, 17));
  auto waiting = start([&] {
    for (; accepted < 10'000; ++accepted) EXPECT_OK(service.send(int{accepted}));
  });
  EXPECT_FAILS(waiting.wait(10ms), Errc::timed_out);
  go.set();
  waiting.join();
  service.close();
  EXPECT_OK(service.wait());
  EXPECT_EQ(handled, 10'000);
  EXPECT_EQ(service.stats().mailbox.high_water, 16);
}

REAL_TEST(Service, CyclesFailByTheirDeadlineWithTheCause) {
  using Asking = mt::Call<int, void>;
  const auto services = start_services(2);
  const auto calling = [&](const char* name, const char* other) {
    return services
        .spawn<Asking>(
            [&services, other](Asking& call) { call.reply(services.find<Asking>(other)->call(0, 20ms)); },
            {.name = name, .capacity = 1})
        .value();
  };
  const auto ping = calling("ping", "pong");
  calling("pong", "ping");
  EXPECT_FAILS(ping.call(0), Errc::timed_out);

  const Actor loner = spawn_actor(services, {.name = "loner", .capacity = 1});
  mt::Event done;
  tell(loner, [&] {
    EXPECT_OK(loner.send([](mt::ServiceContext&) {}));
    EXPECT_EQ(outcome(loner.send({}, 5ms)), "send loner: Deadline passed: the mailbox is full (limit 1)");
    done.set();
  });
  EXPECT_OK(done.wait());
}

VIRTUAL_TEST(Service, TimeIsSplitIntoRunningReadyAndParked) {
  const auto services = start_services(1);
  const Actor napper = spawn_actor(services, {.placement = mt::Placement::main});
  perform(napper, [] { mt::exec_all_task(std::array{1s, 3s}, [](auto span) { mt::sleep(span); }); });
  const mt::ServiceStats stats = napper.stats();
  EXPECT_EQ(stats.parked, 3s);
  EXPECT_EQ(stats.running + stats.ready, 0s);
}

// The kernel may stretch any of these times, so only lower bounds are certain, and what they add up to.
REAL_TEST(Service, WaitingBehindANeighbourIsReadyNotRunning) {
  const auto services = start_services(1);
  const Actor heavy = spawn_actor(services);
  const Actor light = spawn_actor(services);
  mt::Event heavy_started;
  mt::Event light_queued;
  const Stopwatch watch;
  tell(heavy, [&] {
    heavy_started.set();
    EXPECT_TRUE(hog_until(light_queued));
    std::this_thread::sleep_for(30ms);
    mt::exec_all_task([] { std::this_thread::sleep_for(10ms); });  // A child's time is its service's.
  });
  EXPECT_OK(heavy_started.wait());
  tell(light, [] {});
  light_queued.set();
  perform(light, [] {});
  perform(heavy, [] {});
  const mt::ServiceStats waited = light.stats();
  EXPECT_GE(heavy.stats().running, 40ms);
  EXPECT_GE(waited.ready, 30ms);
  EXPECT_EQ(waited.parked + heavy.stats().parked, 0s);
  EXPECT_LE(waited.running + heavy.stats().running, watch.elapsed());
}

REAL_TEST(Service, IdleOnesHaveNoRingNoStackAndNoTurn) {
  const auto services = start_services(2);
  const std::size_t before = memory_status("VmRSS");
  constexpr std::size_t count = 20'000;
  for (std::size_t i = 0; i < count; ++i) spawn_actor(services);
  if (!under_sanitizer()) {
    EXPECT_LE(memory_status("VmRSS") - before, count * 1024);
  }
  EXPECT_THAT(services.stats(), testing::AllOf(testing::SizeIs(count),
                                               testing::Each(testing::Field(&mt::ServiceStats::turns, 0))));
}

REAL_TEST(Service, AWaitThatEndedBehindANeighbourIsReadyNotParked) {
  const auto services = start_services(1);
  const Actor waiter = spawn_actor(services);
  mt::Event heavy_started;
  mt::Event answer;
  const Stopwatch watch;
  tell(waiter, [&] { answer.wait().value(); });
  tell(spawn_actor(services), [&] {
    heavy_started.set();
    EXPECT_TRUE(hog_until(answer));
    std::this_thread::sleep_for(30ms);
  });
  EXPECT_OK(heavy_started.wait());
  answer.set();
  const mt::Duration until_the_answer = watch.elapsed();
  perform(waiter, [] {});
  EXPECT_LE(waiter.stats().parked, until_the_answer);
  EXPECT_GE(waiter.stats().ready, 30ms);
}
