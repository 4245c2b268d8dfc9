#include <sys/resource.h>

#include <random>

#include "client/calls.h"
#include "support/process.h"

REAL_TEST(Pool, FiftyCallersNeedFiftyConnectionsAtMost) {
  const LineServer server;
  mt::exec_all_task(upto(50), [&](int caller) {
    for (const int call : upto(100)) {
      const std::string line = fmt::format("{}.{}\n", caller, call);
      ASSERT_EQ(ask(server, line).value(), line);
    }
  });
  const mt::PoolStats stats = mt::pool_stats();
  EXPECT_LE(server.connections, 50);
  EXPECT_EQ(stats.opened, server.connections);
  EXPECT_EQ(stats.idle, stats.opened);
  EXPECT_EQ(stats.opened + stats.reused, 5000);
}

VIRTUAL_TEST(Pool, ASilentPeerHoldsNoOnePastTheDeadlineAndLeaksNoSlot) {
  mt::configure_pool({.max_per_peer = 2}).value();
  const LineServer server([](mt::Stream& stream, std::string_view line) {
    if (line == "answer\n") LineServer::echo(stream, line);
  });
  const Stopwatch watch;
  const auto replies = mt::exec_all_task(upto(10), [&](int) { return ask(server, "ignore\n", 1s); });
  EXPECT_EQ(watch.elapsed(), 1s);
  for (const auto& reply : replies) EXPECT_FAILS(reply, Errc::timed_out);
  EXPECT_EQ(outcome(replies.back()),
            fmt::format("wait for a connection to {}: Deadline passed (limit 2)", server.address()));
  EXPECT_EQ(mt::pool_stats().gave_up, 8);
  EXPECT_EQ(mt::pool_stats().in_use + mt::pool_stats().waiting, 0);
  EXPECT_OK(ask(server, "answer\n"));
}

REAL_TEST(Pool, ServesWaitersInOrder) {
  mt::configure_pool({.max_per_peer = 1}).value();
  const LineServer server;
  mt::exec_all_task(std::array{"a\n", "b\n", "c\n"}, [&](const char* line) {
    for (int i = 0; i < 2; ++i) EXPECT_OK(ask(server, line));
  });
  EXPECT_THAT(server.lines, ElementsAre("a\n", "b\n", "c\n", "a\n", "b\n", "c\n"));
  EXPECT_EQ(server.connections, 1);
}

VIRTUAL_TEST(Pool, ClosesConnectionsThatStayIdle) {
  const LineServer server;
  mt::exec_all_task(upto(3), [&](int) { EXPECT_OK(ask(server, "x\n")); });
  mt::sleep(6min);
  EXPECT_OK(ask(server, "x\n"));
  EXPECT_EQ(server.open, 3);
  mt::sleep(6min);
  EXPECT_EQ(server.open, 1);
  mt::sleep(6min);
  EXPECT_EQ(server.open, 0);
  EXPECT_EQ(mt::pool_stats().expired, 3);
}

VIRTUAL_TEST(Pool, NewBoundsApplyAtOnce) {
  mt::configure_pool({.max_per_peer = 1}).value();
  const LineServer server(
      [](mt::Stream& stream, std::string_view line) { mt::sleep(10s), LineServer::echo(stream, line); });
  auto calls = start([&] { mt::exec_all_task(upto(5), [&](int) { EXPECT_OK(ask(server, "x\n", 12s)); }); });
  mt::sleep(1s);
  mt::configure_pool({.max_per_peer = 5, .max_idle = 4}).value();
  calls.join();
  EXPECT_EQ(mt::pool_stats().idle, 4);
  mt::configure_pool({.max_per_peer = 2}).value();
  EXPECT_EQ(mt::pool_stats().idle, 2);
  EXPECT_THAT(outcome(mt::configure_pool({.max_per_peer = 0})), HasSubstr("max_per_peer is zero"));
}

VIRTUAL_TEST(Pool, NoReplyIsWrongAmidDelaysResetsAndCancels) {
  mt::configure_pool({.max_per_peer = 4}).value();
  std::mt19937 random(11);  // NOLINT(cert-msc51-cpp): seeded on purpose
  const LineServer server([&](mt::Stream& stream, std::string_view line) {
    mt::sleep(random() % 10 * 1ms);
    LineServer::echo(stream, line.substr(0, 2));
    mt::sleep(random() % 2 * 1ms);
    if (random() % 10 == 0) reset(stream);
    LineServer::echo(stream, fmt::format("{}{}", line.substr(2), random() % 10 == 0 ? "surplus\n" : ""));
  });
  int answered = 0;
  mt::exec_all_task(upto(12), [&](int caller) {
    for (const int n : upto(100)) {
      auto call = start([&] {
        const std::string line = fmt::format("{}.{}\n", caller, n);
        if (const auto reply = ask(server, line, random() % 40 * 1ms, {.idempotent = n % 2 == 0})) {
          EXPECT_EQ(*reply, line);
          ++answered;
        }
      });
      (void)call.wait(random() % 60 * 1ms);
    }
  });
  EXPECT_GT(answered, 100);
  EXPECT_EQ(mt::pool_stats().in_use + mt::pool_stats().waiting, 0);
}

TEST(Pool, IdleSocketsGiveWayWhenDescriptorsRunOut) {
  if (under_sanitizer()) GTEST_SKIP() << "a sanitizer needs descriptors itself";
  EXPECT_TRUE(passes_in_child([] {
    const rlimit few{open_descriptors() + 64, open_descriptors() + 64};
    ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &few), 0);
    mt::run([&] {
      for (const mt::Listener& never_accepts :
           {mt::listen(any_port()).value(), mt::listen(any_port()).value()}) {
        const auto sent =
            mt::exec_all_task(upto(50), [&](int) { return mt::tcp_send(never_accepts.local(), "x"); });
        for (const auto& result : sent) EXPECT_OK(result);
        EXPECT_LE(mt::pool_stats().idle, few.rlim_cur / 2);
      }
    });
  }));
}
