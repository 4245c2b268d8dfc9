#include "support/peers.h"

namespace {

using mt::test::FakeBackend;

void call(const FakeBackend& backend) {
  EXPECT_OK(mt::tcp_sendrcv(backend.address(), "x\n", mt::framing::line()));
}

}  // namespace

MT_TEST(TimeSplit, EachKindOfWaitHasItsOwnShare) {
  mt::configure_pool({.max_per_peer = 1}).value();
  const auto backend = FakeBackend::tcp(mt::framing::line(), {mt::test::delay(5s), mt::test::delay(2s)});
  const auto neighbour = start([&] { call(backend); });
  const mt::TimeSplit split;
  mt::sleep(1s);
  call(backend);
  EXPECT_EQ(
      mt::to_text(split.report()),
      fmt::format("7.00 s: 0 us running, 0 us waiting to run, 4.00 s for a pooled connection, 2.00 s for a "
                  "backend, 1.00 s in other waits; longest wait: 4.00 s in wait for a connection to {}",
                  backend.address()));
}

MT_TEST(TimeSplit, ItFollowsTheBranchThatFinishedLast) {
  const auto quick = FakeBackend::tcp(mt::framing::line());
  const auto slow = FakeBackend::tcp(mt::framing::line(), {mt::test::delay(3s)});
  const mt::TimeSplit split;
  mt::exec_all_task(upto(4), [&](int n) {
    if (n != 2) return call(quick), (void)mt::sleep(1s);
    start([&] { call(slow); }, {.name = "prices"}).join();
  });
  const mt::TimeReport report = split.report();
  EXPECT_EQ(report.last_branch, fmt::format("task 2 > \"prices\", after 3.00 s in recv {}", slow.address()));
  EXPECT_EQ(report.backend, 3s);
  EXPECT_EQ(report.total(), 3s);
}

MT_TEST(TimeSplit, NestedOnesBothCountAndAChildMayOutliveItsOwn) {
  const mt::TimeSplit outer;
  mt::sleep(1s);
  mt::Task<> child;
  {
    const mt::TimeSplit inner;
    child = start([] { mt::sleep(5s); });
    mt::sleep(2s);
    EXPECT_EQ(inner.report().other, 2s);
  }
  child.join();
  EXPECT_EQ(outer.report().other, 6s);
}

REAL_TEST(TimeSplit, RunningAndWaitingToRunAreToldApart) {
  const auto hog = start([] { std::this_thread::sleep_for(30ms); });
  const Stopwatch watch;
  const mt::TimeSplit split;
  std::this_thread::sleep_for(10ms);
  mt::yield();
  const mt::TimeReport report = split.report();
  EXPECT_GE(report.running, 10ms);
  EXPECT_GE(report.ready, 30ms);
  EXPECT_EQ(report.running + report.ready, report.total());
  EXPECT_LE(report.total(), watch.elapsed());
}

REAL_TEST(TimeSplit, AReplyThatWaitsBehindAHogIsNotTheBackendsFault) {
  StreamPair pair;
  const auto hog = start([&] {
    mt::sleep(1ms);
    EXPECT_EQ(::write(pair.far.fd(), "x", 1), 1);
    std::this_thread::sleep_for(100ms);
    mt::yield();
    hang();
  });
  const mt::TimeSplit split;
  EXPECT_EQ(read_text(pair.near), "x");
  EXPECT_GE(split.report().ready, 100ms);
}

TEST(TimeSplit, ItNeedsAScheduler) { EXPECT_THROW((void)mt::TimeSplit(), mt::BadResult); }
