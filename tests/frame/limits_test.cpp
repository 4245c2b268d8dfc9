// Limits, timeouts and shedding.

#include "harness.h"

REAL_TEST(Limits, AConnectionPastTheLimitWaitsForAPlace) {
  TestApp app({"--limits.connections", "2", "--workers", "2"});
  app.launch(echo_request);
  Client first(app);
  EXPECT_EQ(first.ask("1"), "1");
  Client second(app);
  EXPECT_EQ(second.ask("2"), "2");
  Client third(app);
  third.send("3\n");
  EXPECT_TRUE(app.logs("limits.connections (2) is reached"));
  EXPECT_EQ(app.total(&Stats::requests), 2);
  first.stream.close();
  EXPECT_EQ(third.line(), "3");
}

REAL_TEST(Limits, RequestsPastTheWorkersLimitAreShed) {
  Script script;
  TestApp app({"--limits.requests", "2"});
  app.serve_udp(script.handler(), {.refusal = say_refused});
  app.launch(script.handler(), {.refusal = say_refused});
  Client client(app);
  client.send("wait 0\nwait 0\nthird\n");
  ASSERT_TRUE(app.reaches(&Stats::shed, 1));
  EXPECT_EQ(Client(app).ask("other"), "refused other");
  EXPECT_EQ(DatagramClient(app.address()).ask("datagram"), "refused datagram\n");
  script.gates[0].set();
  EXPECT_EQ(client.finish(), "wait 0\nwait 0\nrefused third\n");
  EXPECT_EQ(script.started, 2);
  EXPECT_EQ(Client(app).ask("again"), "again");
  EXPECT_TRUE(app.logs("limits.requests"));
}

REAL_TEST(Limits, AConnectionsRequestsAndTheirBytesAreHeldBackAndNotShed) {
  for (const Flags& flags : {Flags{"--limits.pipeline", "3"}, Flags{"--limits.input", "21"}}) {
    Script script;
    TestApp app(flags);
    app.launch(script.handler());
    Client client(app);
    client.send(repeated("wait 0\n", 10));
    ASSERT_TRUE(script.has_started(3));
    EXPECT_EQ(Client(app).ask("other"), "other");
    EXPECT_EQ(app.total(&Stats::requests), 4);
    script.gates[0].set();
    EXPECT_EQ(client.finish(), repeated("wait 0\n", 10));
  }
}

REAL_TEST(Limits, AnOversizedFrameEndsTheConnectionAndAnOversizedDatagramIsDropped) {
  TestApp app({"--limits.frame", "8"});
  app.serve_udp(echo_request);
  app.launch(echo_request);
  Client client(app);
  client.send("1234567\n12345678\nnext\n");
  EXPECT_EQ(client.rest(), "1234567\n");
  DatagramClient datagrams(app.address());
  datagrams.send("123456789");
  EXPECT_EQ(datagrams.ask("12345678"), "12345678");
}

REAL_TEST(Limits, AFramingThatRejectsOrThrowsEndsOnlyItsConnectionAfterEarlierReplies) {
  TestApp app;
  const auto measure = [](std::string_view bytes) -> std::ptrdiff_t {
    if (bytes.front() == '!') throw std::runtime_error("on purpose");
    return bytes.front() == '?' ? -1 : 1;
  };
  app.serve_tcp(mt::framing::custom(measure), echo_request);
  app.launch();
  EXPECT_EQ(Client(app).finish("ab?c"), "ab");
  EXPECT_EQ(Client(app).finish("ab!c"), "ab");
  EXPECT_EQ(Client(app).finish("abc"), "abc");
}

REAL_TEST(Limits, AClientThatNeverReadsIsBoundedAndOthersAreServed) {
  Script script;
  std::atomic<bool> gone{false};
  TestApp app({"--limits.output", "64KiB", "--limits.pipeline", "500"});
  // What was read still runs once the client has gone, and 500 big replies take TSan many seconds.
  app.launch(
      [&](mt::Request& request) -> mt::Result<std::string> { return gone ? "" : script.run(request); });
  Client deaf(app);
  deaf.send(repeated("big\n", 2000));
  Client other(app);
  int asked = 0;
  for (; asked < 300; ++asked) ASSERT_EQ(other.ask("other"), "other");
  EXPECT_LT(script.started - asked, 200);  // What the kernel buffers.
  EXPECT_LT(app.total(&Stats::requests), 300 + 500 + 200);
  for (int count = 0; count < 200; ++count) ASSERT_EQ(deaf.line().size(), Script::big - 1);
  reset(deaf.stream);
  gone = true;
  EXPECT_TRUE(app.reaches(&Stats::in_flight, 0));
  EXPECT_TRUE(app.reaches(&Stats::connections, 1));
}

REAL_TEST(Limits, RequestsThatWaitForTheirClientLeaveOthersTheirPlacesAndStartInOrder) {
  TestApp app(
      {"--listen", abstract_address().to_string(), "--limits.output", "64KiB", "--limits.requests", "50"});
  const auto latest = app.per_worker([] { return -1; });
  app.launch(
      [latest](mt::Request& request) {
        if (request.body() == "other") return std::string(request.bytes());
        EXPECT_EQ(request.body(), std::to_string(++*latest));
        return std::string(Script::big, 'x') + '\n';
      },
      {.refusal = say_refused});
  Client deaf(app);
  std::string requests;
  for (const int number : upto(50)) requests += fmt::format("{}\n", number);
  deaf.send(requests);
  ASSERT_TRUE(app.reaches(&Stats::requests, 50));
  const std::string others = repeated("other\n", 40);
  EXPECT_TRUE(eventually([&] { return Client(app).finish(others) == others; }));
  EXPECT_EQ(deaf.finish().size(), 50 * (Script::big + 1));
}

REAL_TEST(Limits, ReplyParksWhileTheClientIsBehind) {
  mt::Event stuck;
  TestApp app({"--limits.output", "64KiB"});
  app.launch([&](mt::Request& request) {
    const std::string piece(Script::big, 'x');
    mt::Result<void> sent;
    for (int count = 0; sent && count < 400; ++count) sent = request.reply(piece + '\n', 50ms);
    EXPECT_FAILS(sent, Errc::timed_out);
    stuck.set();
    EXPECT_OK(request.reply("end\n"));
  });
  Client client(app);
  client.send("go\n");
  ASSERT_OK(stuck.wait(10s));
  EXPECT_TRUE(client.finish().ends_with("x\nend\n"));
}

REAL_TEST(Limits, WorkThatQueuedTooLongIsShedBeforeItRuns) {
  TestApp app({"--timeouts.queue", "400ms"});
  app.launch(
      [](mt::Request& request) {
        if (request.body() == "hog") std::this_thread::sleep_for(410ms);
        return request.bytes();
      },
      {.refusal = say_refused});
  EXPECT_EQ(Client(app).finish("hog\na\nb\n"), "hog\nrefused a\nrefused b\n");
  EXPECT_EQ(app.total(&Stats::shed), 2);
  EXPECT_EQ(app.total(&Stats::failed), 0);
  EXPECT_EQ(Client(app).ask("c"), "c");
}

REAL_TEST(Timeouts, AnIdleConnectionIsClosedButNotOneThatWaitsForAReply) {
  Script script;
  TestApp app({"--timeouts.idle", "500ms"});
  app.launch(script.handler());
  Client waiting(app);
  waiting.send("wait 0\n");
  ASSERT_TRUE(script.has_started(1));
  const Stopwatch watch;
  EXPECT_EQ(Client(app).rest(), "");
  EXPECT_GE(watch.elapsed(), 500ms);
  waiting.send("next\n");
  ASSERT_TRUE(script.has_started(2));
  script.gates[0].set();
  EXPECT_EQ(waiting.rest(), "wait 0\nnext\n");
}

REAL_TEST(Timeouts, HalfAFrameIsClosedAtTheReadTimeoutEvenIfItDrips) {
  TestApp app({"--timeouts.read", "100ms"});
  app.launch(echo_request);
  Client idle(app);
  Client stalled(app);
  Client dripping(app);
  const Stopwatch watch;
  stalled.send("whole\nhalf");
  auto drip = start([&] {
    while (dripping.stream.write_all("x") && mt::sleep(5ms)) {
    }
  });
  EXPECT_EQ(stalled.rest(), "whole\n");
  EXPECT_GE(watch.elapsed(), 100ms);
  EXPECT_THAT(dripping.rest(), Not(HasSubstr("timed out")));
  EXPECT_EQ(idle.ask("still open"), "still open");
  EXPECT_TRUE(app.logs("timeouts.read"));
}

REAL_TEST(Timeouts, AClientThatTakesNoRepliesIsClosedAtTheWriteTimeout) {
  Script script;
  TestApp app({"--timeouts.write", "100ms"});
  app.launch(script.handler());
  Client client(app);
  client.send(repeated("big\n", 200));
  EXPECT_TRUE(app.logs("timeouts.write"));
  EXPECT_TRUE(app.reaches(&Stats::connections, 0));
  EXPECT_TRUE(app.reaches(&Stats::in_flight, 0));
}

REAL_TEST(Timeouts, AClientThatReadsSlowlyButSteadilyIsNotClosed) {
  TestApp app({"--timeouts.write", "1s"});
  app.launch([](mt::Request& /*request*/) { return std::string_view(flood()); });
  Client client(app);
  const int small = 32 * 1024;
  ::setsockopt(client.stream.fd(), SOL_SOCKET, SO_RCVBUF, &small, sizeof small);
  client.send("go\n");
  for (const Stopwatch watch; watch.elapsed() < 2s; (void)mt::sleep(10ms)) {
    ASSERT_THAT(read_text(client.stream), StartsWith("x"));
  }
  EXPECT_EQ(app.total(&Stats::connections), 1);
  client.stream.close();
}

REAL_TEST(Timeouts, AClosedConnectionIsFreedThoughTheClientNeverCloses) {
  Script script;
  TestApp app;
  app.launch(script.handler());
  Client client(app);
  EXPECT_EQ(client.ask("close"), "close");
  EXPECT_TRUE(app.reaches(&Stats::connections, 0));
}
