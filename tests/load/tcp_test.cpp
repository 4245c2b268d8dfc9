#include <set>

#include "load/mocks.h"

namespace {

/// Echoes, except for the third request.
FrameServer::Script but_once(FrameServer::Script odd) {
  return [odd = std::move(odd)](mt::Stream& stream, std::string_view frame, int index) {
    index == 2 ? odd(stream, frame, index) : FrameServer::echo(stream, frame, index);
  };
}

FrameServer::Script replying(std::string bytes) {
  return [bytes = std::move(bytes)](mt::Stream& stream, std::string_view, int) {
    (void)stream.write_all(bytes);
  };
}

}  // namespace

REAL_TEST(LoadTcp, SendsExactlyTheCountAndNoPayloadTwice) {
  std::set<std::string> seen;
  const FrameServer server([&](mt::Stream& stream, std::string_view frame, int index) {
    EXPECT_EQ(frame.size(), 4 + 21U);
    seen.emplace(frame);
    FrameServer::echo(stream, frame, index);
  });
  load::Plan plan = plan_for(server.address(), 1000);
  plan.threads = 3;
  plan.connections = 7;
  plan.pipeline = 4;
  plan.size = 21;
  const load::Tally tally = run_plan(plan);
  EXPECT_EQ(counts(tally), "ok=1000");
  EXPECT_EQ(tally.connects, 7U);
  EXPECT_EQ(tally.latency.count(), 1000U);
  EXPECT_EQ(seen.size(), 1000U);
}

REAL_TEST(LoadTcp, CarriesMoreThanTheKernelBuffers) {
  const FrameServer server;
  load::Plan plan = plan_for(server.address(), 12);
  plan.size = std::size_t{3} << 20U;
  plan.pipeline = 6;
  EXPECT_EQ(counts(run_plan(plan)), "ok=12");
}

REAL_TEST(LoadTcp, AChangedByteIsWrong) {
  const FrameServer server(but_once([](mt::Stream& stream, std::string_view frame, int) {
    std::string changed(frame);
    changed.back() ^= 1;
    (void)stream.write_all(changed);
  }));
  EXPECT_EQ(counts(run_plan(plan_for(server.address(), 10))), "ok=9 wrong=1");
}

REAL_TEST(LoadTcp, AWrongLengthIsNotWaitedFor) {
  const FrameServer server(but_once(replying("\x7f\xff\xff\xff")));
  EXPECT_EQ(counts(run_plan(plan_for(server.address(), 10))), "ok=9 wrong=1");
}

REAL_TEST(LoadTcp, AnEmptyBodyIsARefusalOnlyIfAskedFor) {
  for (const bool asked : {true, false}) {
    const FrameServer server(but_once(replying(std::string(4, '\0'))));
    load::Plan plan = plan_for(server.address(), 10);
    plan.empty_is_refusal = asked;
    const load::Tally tally = run_plan(plan);
    EXPECT_EQ(counts(tally), asked ? "ok=9 refused=1" : "ok=9 wrong=1");
    EXPECT_EQ(tally.connects, asked ? 1U : 2U);
  }
}

REAL_TEST(LoadTcp, ASurplusReplyFailsTheRun) {
  const FrameServer server(but_once([](mt::Stream& stream, std::string_view frame, int) {
    (void)stream.write_all(fmt::format("{0}{0}", frame));
  }));
  const load::Tally tally = run_plan(plan_for(server.address(), 10));
  EXPECT_EQ(tally.stray_replies, 1U);
  EXPECT_FALSE(tally.passed());
}

REAL_TEST(LoadTcp, AResetFailsTheWholePipelineAndTheConnectionIsReopened) {
  const FrameServer server([](mt::Stream& stream, std::string_view frame, int index) {
    if (index == 2) reset(stream);
    if (index > 2) FrameServer::echo(stream, frame, index);
  });
  load::Plan plan = plan_for(server.address(), 10);
  plan.pipeline = 3;
  const load::Tally tally = run_plan(plan);
  EXPECT_EQ(counts(tally), "ok=7 connection_error=3");
  EXPECT_EQ(tally.connects, 2U);
}

REAL_TEST(LoadTcp, AStalledConnectionIsGivenUpAndReopened) {
  const FrameServer server(FrameServer::ignore);
  load::Plan plan = plan_for(server.address(), 4);
  plan.pipeline = 2;
  plan.timeout = 20ms;
  const load::Tally tally = run_plan(plan);
  EXPECT_EQ(counts(tally), "timed_out=4");
  EXPECT_GE(tally.connects, 2U);
}

REAL_TEST(LoadTcp, AClosedPortFailsEveryRequest) {
  const ClosedPort port;
  const load::Tally tally = run_plan(plan_for(port.address(), 3));
  EXPECT_EQ(counts(tally), "connection_error=3");
  EXPECT_THAT(tally.cause(load::Outcome::connection_error), HasSubstr("refused"));
}

REAL_TEST(LoadTcp, TakesTheFirstAddressThatWorks) {
  const ClosedPort port;
  const FrameServer server;
  load::Plan plan = plan_for(port.address(), 3);
  plan.addresses.push_back(server.address());
  EXPECT_EQ(counts(run_plan(plan)), "ok=3");
}
