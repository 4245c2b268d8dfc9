#include "client/calls.h"
#include "support/process.h"

namespace {

using mt::test::FakeBackend;

/// Spoils a call on a pool of one, then checks that the next call gets its own reply on a new connection.
void expect_no_leftover(const LineServer::Script& on_first, const std::function<void(LineServer&)>& spoil) {
  mt::configure_pool({.max_per_peer = 1}).value();
  LineServer server([&](mt::Stream& stream, std::string_view line) {
    (line == "first\n" ? on_first : LineServer::echo)(stream, line);
  });
  spoil(server);
  EXPECT_EQ(ask(server, "second\n").value(), "second\n");
  EXPECT_EQ(server.connections, 2);
}

void answer_late(mt::Stream& stream, std::string_view line) {
  mt::sleep(2s);
  LineServer::echo(stream, line);
}

void hang_up(mt::Stream& stream, std::string_view /*line*/) { stream.close(); }

}  // namespace

REAL_TEST(TcpSendrcv, PooledCallsShareAConnectionAndShortOnesDoNot) {
  for (const mt::Endpoint& address : {any_port(), abstract_address()}) {
    const LineServer server(LineServer::echo, address);
    for (int i = 0; i < 3; ++i) EXPECT_EQ(ask(server, "pooled\n").value(), "pooled\n");
    EXPECT_EQ(server.connections, 1);
    for (int i = 0; i < 3; ++i) EXPECT_EQ(ask(server, "short\n", 60s, {.pooled = false}).value(), "short\n");
    EXPECT_EQ(server.connections, 4);
    EXPECT_TRUE(eventually([&] { return server.open == 1; }));
  }
}

REAL_TEST(TcpSendrcv, RepliesOfEverySizeKeepTheConnection) {
  const LineServer server;
  for (const std::size_t size : {2048U, 2047U, 2049U, 4096U, 65536U, 3'000'000U, 1U}) {
    const std::string line = std::string(size - 1, 'x') + "\n";
    EXPECT_TRUE(ask(server, line).value() == line) << size;
  }
  EXPECT_EQ(server.connections, 1);
}

VIRTUAL_TEST(TcpSendrcv, ALateReplyNeverReachesTheNextCall) {
  expect_no_leftover(answer_late,
                     [](LineServer& server) { EXPECT_FAILS(ask(server, "first\n", 1s), Errc::timed_out); });
}

VIRTUAL_TEST(TcpSendrcv, NorDoesACancelledCallsReply) {
  expect_no_leftover(answer_late, [](LineServer& server) {
    const auto call = start([&] { EXPECT_FAILS(ask(server, "first\n"), Errc::cancelled); });
    mt::sleep(1s);
  });
}

REAL_TEST(TcpSendrcv, NorDoesAPartialSend) {
  expect_no_leftover([](mt::Stream&, std::string_view) { hang(); },
                     [](LineServer& server) {
                       auto call = start([&] { return ask(server, "first\n" + flood()); });
                       ASSERT_TRUE(eventually([&] { return !server.lines.empty(); }));
                       call.cancel();
                       const mt::Error error = call.join().error();
                       EXPECT_EQ(error.step(), "send");
                       EXPECT_TRUE(error.may_have_been_sent());
                     });
}

VIRTUAL_TEST(TcpSendrcv, NorDoSurplusBytes) {
  expect_no_leftover(
      [](mt::Stream& stream, std::string_view) { LineServer::echo(stream, "first\nsurplus\n"); },
      [](LineServer& server) { EXPECT_EQ(ask(server, "first\n").value(), "first\n"); });
}

VIRTUAL_TEST(TcpSendrcv, NorDoSurplusBytesJustPastAFullRead) {
  const std::string reply = std::string(2047, 'x') + "\n";
  expect_no_leftover(
      [&](mt::Stream& stream, std::string_view) { LineServer::echo(stream, reply + "surplus\n"); },
      [&](LineServer& server) { EXPECT_EQ(ask(server, "first\n").value(), reply); });
}

VIRTUAL_TEST(TcpSendrcv, NorDoBytesThatComeWhileIdle) {
  const auto twice = [](mt::Stream& stream, std::string_view line) {
    LineServer::echo(stream, line), answer_late(stream, line);
  };
  expect_no_leftover(twice, [](LineServer& server) {
    EXPECT_OK(ask(server, "first\n"));
    mt::sleep(3s);
  });
}

VIRTUAL_TEST(TcpSendrcv, NorDoesTheReplyToASendOnlyCall) {
  expect_no_leftover(answer_late,
                     [](LineServer& server) { EXPECT_OK(mt::tcp_send(server.address(), "first\n")); });
}

VIRTUAL_TEST(TcpSendrcv, NorDoesAFramingThatThrows) {
  expect_no_leftover(LineServer::echo, [](LineServer& server) {
    const auto framing = mt::framing::custom([](std::string_view) -> int { throw std::range_error("x"); });
    EXPECT_THROW((void)mt::tcp_sendrcv(server.address(), "first\n", framing), std::range_error);
  });
}

REAL_TEST(TcpSendrcv, AConnectionClosedWhileTheCallerComputedIsNotHandedOut) {
  mt::Stream* served = nullptr;
  const LineServer server(
      [&](mt::Stream& stream, std::string_view line) { LineServer::echo(*(served = &stream), line); });
  EXPECT_OK(ask(server, "first\n"));
  served->close();
  std::this_thread::sleep_for(20ms);  // The scheduler has no chance to poll.
  EXPECT_OK(ask(server, "second\n"));
}

MT_TEST(TcpSendrcv, ARequestIsRepeatedOnlyIfIdempotent) {
  for (const bool idempotent : {false, true}) {
    const auto server = FakeBackend::tcp(mt::framing::line(), {{}, mt::test::reset()});
    EXPECT_OK(ask(server, "warm\n"));
    const auto reply = ask(server, "once\n", 60s, {.idempotent = idempotent});
    EXPECT_THAT(outcome(reply), HasSubstr(idempotent ? "ok" : "(the request may have been sent)"));
    EXPECT_EQ(server.requests().size(), idempotent ? 3 : 2);
  }
}

MT_TEST(TcpSendrcv, ACloseInPlaceOfTheReplySaysSo) {
  EXPECT_THAT(outcome(ask(LineServer(hang_up), "x\n")),
              HasSubstr("closed the connection (the request may have been sent)"));
}

REAL_TEST(TcpSendrcv, FailuresBeforeTheSendSaySo) {
  const ClosedPort port;
  const auto refused = mt::tcp_sendrcv(port.address(), "x", mt::framing::line());
  EXPECT_EQ(outcome(refused), fmt::format("connect {}: Connection refused", port.address()));
  const DeafListener deaf;
  const auto unanswered = mt::tcp_sendrcv(deaf.listener.local(), "x", mt::framing::line(), 10ms);
  EXPECT_EQ(outcome(unanswered), fmt::format("connect {}: Deadline passed", deaf.listener.local()));
  const LineServer server;
  EXPECT_FALSE(ask(server, "late\n", 0s).error().may_have_been_sent());
  EXPECT_EQ(mt::pool_stats().in_use, 0);
}

MT_TEST(TcpSendrcv, ADribblingReplyCannotOutlastTheDeadline) {
  const auto server = FakeBackend::tcp(mt::framing::line(), {mt::test::dribble(6s)});
  const Stopwatch watch;
  EXPECT_FAILS(ask(server, "go\n", 10s), Errc::timed_out);
  EXPECT_EQ(watch.elapsed(), 10s);
}

MT_TEST(TcpSendrcv, AnAnnouncedFourGibIsRefusedAtOnce, .runs = 1) {
  const auto server = FakeBackend::tcp(mt::framing::line(), {}, [](auto) { return "\xff\xff\xff\xff"; });
  const std::size_t before = memory_status("VmPeak");
  EXPECT_THAT(outcome(mt::tcp_sendrcv(server.address(), "go\n", mt::framing::u32_be())),
              HasSubstr(fmt::format("recv {}: Message too large (limit 16777216)", server.address())));
  EXPECT_LT(memory_status("VmPeak") - before, 1U << 30U);
}

REAL_TEST(TcpSend, DeliversInOrderThoughThePeerAnswers) {
  const LineServer server;
  std::vector<std::string> sent;
  for (const int n : upto(200))
    EXPECT_OK(mt::tcp_send(server.address(), sent.emplace_back(fmt::format("{}\n", n))));
  EXPECT_TRUE(eventually([&] { return server.lines == sent; }));
  EXPECT_EQ(server.connections, 1);
}
