#include <filesystem>

#include "service/helpers.h"

namespace {

constexpr std::array every_placement{mt::Placement::shared, mt::Placement::dedicated, mt::Placement::main};

}  // namespace

REAL_TEST(ServicesStop, RefusesNewMailAndDrainsTheRest) {
  auto services = start_services(2);
  std::atomic<int> handled = 0;
  std::vector<Actor> actors;
  for (const mt::Placement placement : every_placement) {
    const Actor& actor = actors.emplace_back(spawn_actor(services, {.placement = placement}));
    for (int i = 0; i < 10; ++i) tell(actor, [&] { handled += mt::sleep(1ms) ? 1 : 0; });
  }
  EXPECT_OK(services.stop(60s));
  EXPECT_EQ(handled, 30);
  for (const Actor& actor : actors) EXPECT_FAILS(actor.try_send({}), Errc::closed);
  for (const mt::Placement placement : every_placement)
    EXPECT_FAILS(services.spawn<int>([](int&) {}, {.placement = placement}), Errc::closed);
}

REAL_TEST(ServicesStop, CancelsWhatOutlastsTheDeadlineAndFailsItsCallers) {
  using Asking = mt::Call<int, void>;
  for (const mt::Placement placement : every_placement) {
    auto services = start_services(2);
    const auto state = std::make_shared<mt::Event>();
    const auto service = services
                             .spawn<Asking>([state](Asking& call) { state->set(), call.reply(hang()); },
                                            {.placement = placement})
                             .value();
    auto running = start([&] { return service.call(1); });
    auto queued = start([&] { return service.call(2); });
    EXPECT_OK(state->wait());
    EXPECT_FAILS(services.stop(5ms), Errc::timed_out);
    EXPECT_FAILS(running.join(), Errc::cancelled);
    EXPECT_FAILS(queued.join(), Errc::closed);
    EXPECT_EQ(state.use_count(), 1);
  }
}

REAL_TEST(ServicesStop, NamesAHandlerThatIgnoresTheCancelAndFailsItsCallers) {
  using Asking = mt::Call<int, void>;
  auto services = start_services(1, {.workers = {.scheduler = {.stop_timeout = 10ms}}});
  mt::Event started;
  const auto service = services
                           .spawn<Asking>(
                               [&](Asking&) {
                                 const mt::Shield shield;
                                 started.set(), hang();
                               },
                               {.name = "deaf"})
                           .value();
  auto running = start([&] { return service.call(1); });
  auto queued = start([&] { return service.call(2); });
  EXPECT_OK(started.wait());
  EXPECT_FAILS(services.stop(0s), Errc::timed_out);
  EXPECT_THAT(CapturedLog::take(), HasSubstr("\"deaf\", which was cancelled"));
  EXPECT_THAT(outcome(running.join()), HasSubstr("its handler was abandoned"));
  EXPECT_FAILS(queued.join(), Errc::closed);
}

TEST(ServicesStop, MainServicesEndWithTheirScheduler) {
  std::optional<Actor> actor;
  const mt::Services services = mt::run([&] {
    auto made = start_services(1);
    actor = spawn_actor(made, {.placement = mt::Placement::main});
    return made;
  });
  EXPECT_OK(actor->wait(0s));
  EXPECT_FAILS(actor->try_send({}), Errc::closed);
}

REAL_TEST(ServicesStop, ADedicatedThreadEndsWithItsService) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto services = start_services(1);
  const auto before = threads();
  for (int i = 0; i < 20; ++i)
    tell(spawn_actor(services, {.placement = mt::Placement::dedicated}),
         [](mt::ServiceContext& context) { context.exit(); });
  EXPECT_TRUE(eventually([&] { return threads() <= before; }));
}

TEST(ServicesStopDeathTest, FromInsideAServiceIsReported) {
  const auto body = [] {
    auto services = start_services(1);
    perform(spawn_actor(services), [&] { services.stop(0s); });
  };
  EXPECT_DEATH(mt::run(body), "stopped from inside a service");
}

REAL_TEST(ServicesStop, ReportsPostsThatItDropped) {
  const mt::Mailbox<int> full({.capacity = 1});
  auto services = start_services(1);
  perform(spawn_actor(services), [&](mt::ServiceContext& context) {
    for (const int n : upto(2)) EXPECT_OK(context.post(full.address(), int{n}));
  });
  EXPECT_THAT(outcome(services.stop(60s)), HasSubstr("posted messages were dropped"));
}

REAL_TEST(ServicesStop, AHandlerMayStopOtherServices) {
  const auto services = start_services(1);
  perform(spawn_actor(services), [] { EXPECT_OK(start_services(1).stop(60s)); });
}
