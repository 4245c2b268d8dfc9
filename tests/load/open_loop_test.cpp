#include <load/connection.h>

#include "load/mocks.h"

namespace {

/// A connection whose replies come when the test says, on the test's own clock.
class ScriptedConnection final : public load::Connection {
 public:
  explicit ScriptedConnection(load::Dispatcher& dispatcher) : Connection(dispatcher) { usable_ = true; }

  void answer(mt::TimePoint now) {
    settle(pending_.begin(), load::Outcome::ok, {}, now);
    refill(now);
  }

 private:
  mt::Result<void> open(const mt::Endpoint& /*address*/) override { return {}; }
  void write(std::uint64_t /*id*/) override {}
  void serve() override {}
};

}  // namespace

TEST(OpenLoop, LatencyCountsFromTheIntendedTime) {
  const load::Plan plan{.requests = 4, .rate = 100, .timeout = 100ms};
  const mt::TimePoint zero(1h);
  load::Dispatcher dispatcher(plan, 0);
  ScriptedConnection connection(dispatcher);
  dispatcher.start(zero);
  dispatcher.offer(connection);
  dispatcher.dispatch(zero);

  connection.answer(zero + 115ms);  // The one due at 10 ms has waited too long; that of 20 ms leaves.
  connection.answer(zero + 116ms);
  EXPECT_FALSE(dispatcher.done(zero + 116ms));
  connection.answer(zero + 117ms);
  EXPECT_TRUE(dispatcher.done(zero + 117ms));
  EXPECT_EQ(counts(dispatcher.tally()), "ok=2 late=1 unsent=1");
  EXPECT_EQ(dispatcher.tally().latency.min(), 87ms);
  EXPECT_EQ(dispatcher.tally().latency.max(), 115ms);
}

REAL_TEST(LoadOpenLoop, OneStallShowsInEveryRequestBehindIt) {
  const FrameServer server([](mt::Stream& stream, std::string_view frame, int index) {
    if (index == 0) mt::sleep(200ms);
    FrameServer::echo(stream, frame, index);
  });
  load::Plan plan = plan_for(server.address(), 100);
  plan.rate = 1000;
  const load::Tally tally = run_plan(plan);
  EXPECT_EQ(counts(tally), "ok=100");
  EXPECT_GE(tally.latency.min(), 100ms);
}

REAL_TEST(LoadOpenLoop, NoRequestLeavesBeforeItsTime) {
  const FrameServer server;
  load::Plan plan = plan_for(server.address(), 21);
  plan.rate = 200;
  plan.pipeline = 32;
  const Stopwatch watch;
  EXPECT_EQ(counts(run_plan(plan)), "ok=21");
  EXPECT_GE(watch.elapsed(), 100ms);
}

REAL_TEST(LoadOpenLoop, WhatAStalledServerCannotTakeIsCountedAndNotKept) {
  const FrameServer server(FrameServer::ignore);
  const load::Tally tally = run_plan({.addresses = {server.address()},
                                      .connections = 2,
                                      .pipeline = 4,
                                      .duration = 200ms,
                                      .rate = 1e8,
                                      .timeout = 50ms});
  EXPECT_EQ(tally.failed(), 20'000'000U);
  EXPECT_LE(tally.count(load::Outcome::timed_out), 4 * tally.connects);
  EXPECT_EQ(tally.count(load::Outcome::unsent) + tally.count(load::Outcome::timed_out), tally.requests());
}

REAL_TEST(LoadOpenLoop, AStopCountsWhatIsUnderWayAndWhatWasDue) {
  mt::Event stop;
  const FrameServer server([&](mt::Stream&, std::string_view, int) {
    mt::sleep(10ms);
    stop.set();
  });
  load::Plan plan = plan_for(server.address(), 1'000'000);
  plan.rate = 1000;
  const load::Tally tally = load::run(plan, stop, [](const load::Tally&) {});
  EXPECT_TRUE(tally.interrupted);
  EXPECT_EQ(tally.count(load::Outcome::timed_out), 1U);
  EXPECT_GE(tally.count(load::Outcome::unsent), 10U);
  EXPECT_LT(tally.requests(), 1'000'000U);
}
