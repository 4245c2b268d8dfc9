// Which worker takes which service.

#include "service/helpers.h"

namespace {

void expect_two_hogs_to_overlap(const mt::Services& services) {
  const std::array actors{spawn_actor(services), spawn_actor(services)};
  for (int round = 0; round < 20; ++round) {
    std::array<mt::Event, 2> started;
    mt::exec_all_task(std::array<std::size_t, 2>{0, 1}, [&](std::size_t own) {
      perform(actors.at(own), [&, own] {
        started.at(own).set();
        EXPECT_TRUE(hog_until(started.at(1 - own)));
      });
    });
  }
}

/// A turn that stays parked while this lives.
struct ParkedTurn {
  explicit ParkedTurn(const mt::Services& services) : actor(spawn_actor(services)) {
    mt::Event started;
    tell(actor, [&, this] {
      started.set();
      go.wait().value();
    });
    started.wait().value();
  }
  ~ParkedTurn() {
    go.set();
    perform(actor, [] {});
  }

  Actor actor;

  mt::Event go;
};

}  // namespace

REAL_TEST(WorkerPool, TwoHandlersThatBlockTheirThreadsRunSideBySide) {
  expect_two_hogs_to_overlap(start_services(2));
}

REAL_TEST(WorkerPool, AlsoWithParkedTurnsOnOneOrBothWorkers) {
  const auto services = start_services(2);
  const ParkedTurn first(services);
  expect_two_hogs_to_overlap(services);
  const ParkedTurn second(services);

  expect_two_hogs_to_overlap(services);
}

REAL_TEST(WorkerPool, AlsoUnderTheFrugalPolicy) {
  expect_two_hogs_to_overlap(start_services(2, {.wake = mt::WakePolicy::frugal}));
}

REAL_TEST(WorkerPool, AReceiverStartsThoughItsSenderThenBlocks) {
  const auto services = start_services(2);
  const Actor sender = spawn_actor(services);
  const Actor receiver = spawn_actor(services);
  for (int round = 0; round < 50; ++round) {
    mt::Event started;
    perform(sender, [&] {
      tell(receiver, [&] { started.set(); });
      EXPECT_TRUE(hog_until(started));
    });
  }
}

REAL_TEST(WorkerPool, AParkedTurnResumesThoughItsCalleeBlocks) {
  for (int round = 0; round < 30; ++round) {
    mt::Event started;
    mt::Event resumed;
    const auto services = start_services(2);  // New each time, so that both workers are surely clear.
    const Actor callee = spawn_actor(services);
    perform(spawn_actor(services), [&] {
      tell(callee, [&] {
        started.set();
        EXPECT_TRUE(hog_until(resumed));
      });
      started.wait().value();
      resumed.set();
    });
  }
}

REAL_TEST(WorkerPool, AReadyServiceFindsTheSleeperWhenTheOtherWorkerIsStuck) {
  const auto services = start_services(2);
  for (const bool stuck_first : {false, true}) {
    const Actor late = spawn_actor(services);
    std::optional<ParkedTurn> bystander;
    if (!stuck_first) bystander.emplace(services);
    const Actor stuck = spawn_actor(services);
    std::array<mt::Event, 4> steps;  // Parked, told to go on, blocking, and the late service has run.
    tell(stuck, [&] {
      steps[0].set();
      steps[1].wait().value();
      steps[2].set();
      EXPECT_TRUE(hog_until(steps[3]));
    });
    EXPECT_OK(steps[0].wait());
    if (stuck_first) bystander.emplace(services);
    steps[1].set();
    EXPECT_OK(steps[2].wait());
    perform(late, [&] { steps[3].set(); });
    stuck.close();
    EXPECT_OK(stuck.wait());
  }
}

REAL_TEST(WorkerPool, AHotServiceGivesWayAtEitherBudget) {
  for (const mt::ServicesOptions& budget :
       {mt::ServicesOptions{.turn_messages = 4, .turn_time = 1h},
        mt::ServicesOptions{.turn_messages = 1000, .turn_time = 3500us}}) {
    const auto services = start_services(1, budget);
    const Actor hot = spawn_actor(services);
    const Actor cold = spawn_actor(services);
    mt::Event all_queued;
    int before_cold = 0;
    tell(hot, [&] { EXPECT_TRUE(hog_until(all_queued)); });
    for (int i = 0; i < 20; ++i) tell(hot, [&] { std::this_thread::sleep_for(1ms), ++before_cold; });
    tell(cold, [&] { EXPECT_LE(before_cold, 4); });
    all_queued.set();
    perform(hot, [] {});
    perform(cold, [] {});
  }
}

REAL_TEST(WorkerPool, TheFrugalPolicyWakesASecondWorkerOnlyForABacklog) {
  const auto services = start_services(2, {.wake = mt::WakePolicy::frugal, .frugal_delay = 1h});
  const std::array actors{spawn_actor(services), spawn_actor(services), spawn_actor(services)};
  // The second worker may still be on its way to sleep at first, so try until it is seen to stay there.
  EXPECT_TRUE(eventually([&] {
    std::array<mt::Event, 3> started;
    tell(actors[0], [&] {
      started[0].set();
      EXPECT_TRUE(hog_until(started[1]));
    });
    EXPECT_OK(started[0].wait());
    tell(actors[1], [&] { started[1].set(); });
    const bool waited = started[1].wait(20ms).failed_with(Errc::timed_out);
    tell(actors[2], [&] { started[2].set(); });
    for (const Actor& actor : actors) perform(actor, [] {});
    return waited;
  }));
}

REAL_TEST(WorkerPool, ATokenRingLosesNoWakeUp) {
  for (const auto policy : {mt::WakePolicy::latency, mt::WakePolicy::frugal}) {
    std::vector<mt::Service<int>> ring;
    mt::Semaphore finished(0);
    const auto services = start_services(3, {.wake = policy, .turn_messages = 2});
    for (std::size_t own = 0; own < 7; ++own) {
      ring.push_back(services
                         .spawn<int>(
                             [&, own](int& hops, mt::ServiceContext& context) {
                               if (hops % 5 == 0) mt::yield();
                               if (hops % 97 == 0) mt::sleep(1us);
                               hops == 0 ? finished.release()
                                         : context.post(ring[(own + 1) % 7], hops - 1).value();
                             },
                             {.capacity = 1})
                         .value());
    }
    for (const auto& service : ring) EXPECT_OK(service.send(1000));
    for (int tokens = 0; tokens < 7; ++tokens) EXPECT_OK(finished.acquire(60s));
  }
}

REAL_TEST(WorkerPool, AWokenTurnGoesBeforeANeighboursNextTurn) {
  const auto services = start_services(1, {.turn_messages = 1});
  const Actor neighbour = spawn_actor(services);
  const Actor waiter = spawn_actor(services);
  mt::Event go;
  int turns = 0;
  tell(waiter, [&] {
    go.wait().value();
    EXPECT_EQ(turns, 101);
  });
  for (const int n : upto(200)) {
    tell(neighbour, [&, n] {
      if (n == 100) std::thread([&] { go.set(); }).join();
      ++turns;
    });
  }
  for (const Actor& actor : {neighbour, waiter}) perform(actor, [] {});
}

REAL_TEST(WorkerPool, AServiceThatHadCaughtUpKeepsItsPlaceButOnlyOnce) {
  const auto services = start_services(1, {.turn_messages = 1});
  const Actor caught_up = spawn_actor(services);
  const Actor other = spawn_actor(services);
  std::string order;
  mt::Event done;
  tell(caught_up, [&] {
    tell(caught_up, [&] {
      order += '2';
      tell(caught_up, [&] { order += '3', done.set(); });
    });
    tell(other, [&] { order += 'o'; });
  });
  EXPECT_OK(done.wait());
  perform(other, [] {});
  EXPECT_EQ(order, "2o3");
}
