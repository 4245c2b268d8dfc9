// Requests and their replies.

#include <random>
#include <set>

#include "harness.h"

REAL_TEST(Serve, TcpAndUdpShareAnAddress) {
  TestApp app;
  app.serve_udp([](mt::Request& request) { return fmt::format("udp {}", request.body()); });
  app.launch(echo_request);
  EXPECT_EQ(Client(app).ask("one"), "one");
  DatagramClient datagrams(app.address());
  EXPECT_EQ(datagrams.ask("two"), "udp two");
  EXPECT_EQ(datagrams.ask(""), "udp ");
}

REAL_TEST(Serve, EachListenerHasItsOwnAddressesAndHandler) {
  const Folder folder;
  const std::string path = "unix:" + folder.path("socket");
  const mt::Endpoint second = abstract_address();
  TestApp app({"--listen", path, "--listen", second.to_string(), "--listeners.side", "127.0.0.1:0"});
  app.serve_udp(echo_request);
  app.serve_tcp(mt::framing::fixed(2),
                [](mt::Request& request) { return fmt::format("<{}>", request.body()); },
                {.listener = "side"});
  app.launch(echo_request);
  EXPECT_EQ(app.address().to_string(), path);
  EXPECT_EQ(Client(app).ask("first"), "first");
  EXPECT_EQ(Client(second).ask("second"), "second");
  EXPECT_EQ(Client(app.address("side")).finish("abcd"), "<ab><cd>");
  EXPECT_EQ(DatagramClient(mt::Endpoint::parse(path + ".dgram").value(), abstract_address()).ask("x"), "x");
  EXPECT_THROW((void)app.address("other"), std::invalid_argument);
}

REAL_TEST(Serve, ARequestKnowsItsPeerAndHasAnIdOfItsOwn) {
  TestApp app({"--workers", "2"});
  app.launch([](mt::Request& request) {
    return request.body() == "id" ? fmt::format("{}\n", request.id()) : fmt::format("{}\n", request.peer());
  });
  Client one(app);
  Client two(app);
  EXPECT_EQ(one.ask("peer"), one.stream.local().to_string());
  const std::set ids{one.ask("id"), two.ask("id"), one.ask("id"), two.ask("id"), two.ask("id")};
  EXPECT_EQ(ids.size(), 5);
}

REAL_TEST(Serve, TheDeadlineBindsTheHandlersCallsAndChildren) {
  LineServer backend(LineServer::ignore);
  TestApp app({"--timeouts.request", "1s"});
  app.launch([address = backend.address()](mt::Request& request) {
    EXPECT_EQ(mt::current_deadline().time(), request.deadline().time());
    auto child = start([] { EXPECT_FAILS(hang(), Errc::timed_out); });
    EXPECT_FAILS(mt::tcp_sendrcv(address, "x\n", mt::framing::line(), 60s), Errc::timed_out);
    EXPECT_TRUE(request.deadline().passed());
    (void)child.join();
    return "late\n";
  });
  EXPECT_EQ(Client(app).ask("go"), "late");
}

REAL_TEST(Serve, TheDeadlineCountsFromArrivalAndNotFromTheStart) {
  TestApp app;
  app.launch([](mt::Request& request) {
    std::this_thread::sleep_for(2ms);  // Keeps the next one from starting.
    return fmt::format("{}\n", request.deadline().time().time_since_epoch().count());
  });
  Client client(app);
  client.send("a\nb\n");
  const std::string first = client.line();
  EXPECT_THAT(first, ContainsRegex("^[0-9]+$"));
  EXPECT_EQ(client.line(), first);
}

REAL_TEST(Serve, PipelinedRequestsRunTogetherAndAreAnsweredInOrder) {
  Script script;
  TestApp app;
  app.launch(script.handler());
  Client client(app);
  client.send("wait 0\nwait 1\nlast\n");
  ASSERT_TRUE(script.has_passed(1));
  script.gates[1].set();
  ASSERT_TRUE(script.has_passed(2));
  script.gates[0].set();
  EXPECT_EQ(client.finish(), "wait 0\nwait 1\nlast\n");
}

REAL_TEST(Serve, UnorderedRepliesLeaveAsTheyFinish) {
  Script script;
  TestApp app;
  app.launch(script.handler(), {.ordered = false});
  Client client(app);
  EXPECT_EQ(client.ask("wait 0\nthrow\nquick"), "quick");
  script.gates[0].set();
  EXPECT_EQ(client.line(), "wait 0");
  EXPECT_EQ(client.ask("still open"), "still open");
}

REAL_TEST(Serve, AKeptRequestHoldsItsPlaceAndRepliesLater) {
  TestApp app;
  const auto kept = app.per_worker<std::optional<mt::Request>>();
  app.launch([kept](mt::Request& request) {
    if (request.body() == "keep") {
      *kept = request;
      return;
    }
    EXPECT_OK(request.reply("second\n"));
    EXPECT_OK((*kept)->reply("first\n"));
    kept->reset();
  });
  EXPECT_EQ(Client(app).finish("keep\nrelease\n"), "first\nsecond\n");
}

REAL_TEST(Serve, AHandlerMayReplySeveralTimes) {
  mt::Event gate;
  TestApp app;
  const auto twice = [&](mt::Request& request) {
    EXPECT_OK(request.reply(request.bytes()));
    EXPECT_OK(gate.wait());
    return "done\n";
  };
  app.serve_udp(twice);
  app.launch(twice);
  Client client(app);
  DatagramClient datagrams(app.address());
  EXPECT_EQ(client.ask("a\nb"), "a");
  EXPECT_EQ(datagrams.ask("c"), "c");
  gate.set();
  EXPECT_EQ(client.finish(), "done\nb\ndone\n");
  EXPECT_EQ(datagrams.next(), "done\n");
}

REAL_TEST(Serve, AHandlerMayNeverReply) {
  Script script;
  TestApp app;
  app.serve_udp(script.handler());
  app.launch(script.handler());
  EXPECT_EQ(Client(app).finish("a\nnever\nb\n"), "a\nb\n");
  DatagramClient datagrams(app.address());
  datagrams.send("never");
  datagrams.send("throw");
  EXPECT_EQ(datagrams.ask("c"), "c");
}

REAL_TEST(Serve, ReplyingFailsOnceTheClientIsGone) {
  TestApp app;
  app.launch([](mt::Request& request) {
    mt::Result<void> sent;
    while (sent && mt::sleep(1ms)) sent = request.reply("tick\n");
    EXPECT_FAILS(sent, Errc::closed);
    return "to no one\n";
  });
  Client client(app);
  EXPECT_EQ(client.ask("go"), "tick");
  reset(client.stream);
  EXPECT_TRUE(app.reaches(&Stats::in_flight, 0));
  EXPECT_EQ(app.total(&Stats::failed), 0);
}

REAL_TEST(Serve, AResetEndsAConnectionWhoseRequestIsStillOpen) {
  Script script;
  TestApp app;
  app.launch(script.handler());
  Client client(app);
  client.send("wait 0\n");
  ASSERT_TRUE(script.has_started(1));
  reset(client.stream);
  EXPECT_TRUE(app.reaches(&Stats::connections, 0));
  script.gates[0].set();
}

REAL_TEST(Serve, AnotherThreadMayNotReply) {
  TestApp app;
  app.launch([](mt::Request& request) {
    std::thread([&] { EXPECT_FAILS(request.reply("wrong\n"), Errc::wrong_scheduler); }).join();
    return "right\n";
  });
  EXPECT_EQ(Client(app).ask("go"), "right");
}

REAL_TEST(Serve, AHandlerMayOwnTheConnection) {
  TestApp app;
  app.serve_connections([](mt::Stream& stream) {
    EXPECT_EQ(mt::current_deadline().time(), mt::Deadline::never().time());
    EXPECT_OK(stream.write_all("hello\n"));
    const std::string text = read_text(stream);
    if (text == "throw") throw std::runtime_error("on purpose");
    EXPECT_OK(stream.write_all(text));
  });
  app.launch();
  EXPECT_EQ(Client(app).finish("throw"), "hello\n");
  Client client(app);
  EXPECT_EQ(client.line(), "hello");
  client.send("bye");
  EXPECT_EQ(client.rest(), "bye");
  EXPECT_TRUE(app.logs("on purpose"));
  EXPECT_TRUE(app.reaches(&Stats::connections, 0));
}

REAL_TEST(Serve, ARefusalTakesAFailedRequestsPlace) {
  Script script;
  TestApp app;
  const auto refusal = [](const mt::Request& /*request*/, const mt::Error& why) {
    return mt::Buffer(why == Errc::threw ? "threw\n" : why == Errc::not_found ? "failed\n" : "other\n");
  };
  app.serve_udp(script.handler(), {.refusal = refusal});
  app.launch(script.handler(), {.refusal = refusal});
  EXPECT_EQ(Client(app).finish("a\nthrow\nfail\nb\n"), "a\nthrew\nfailed\nb\n");
  EXPECT_EQ(DatagramClient(app.address()).ask("fail"), "failed\n");
  EXPECT_EQ(app.total(&Stats::requests), 5);
  EXPECT_EQ(app.total(&Stats::failed), 3);
  EXPECT_TRUE(app.logs("the handler threw: on purpose"));
  EXPECT_TRUE(app.logs("the handler failed: look it up"));
}

REAL_TEST(Serve, WithNoRefusalAFailureEndsTheConnectionAfterEarlierReplies) {
  const auto empty = [](const mt::Request&, const mt::Error&) { return mt::Buffer(); };
  const auto throwing = [](const mt::Request&, const mt::Error&) -> mt::Buffer { throw std::bad_alloc(); };
  for (const mt::FramedOptions& options :
       {mt::FramedOptions{}, mt::FramedOptions{.refusal = empty}, mt::FramedOptions{.refusal = throwing}}) {
    Script script;
    TestApp app;
    app.launch(script.handler(), options);
    Client client(app);
    client.send("wait 0\nwait 1 fail\nfinished first\n");
    ASSERT_TRUE(script.has_passed(1));
    script.gates[1].set();
    ASSERT_TRUE(app.reaches(&Stats::failed, 1));
    script.gates[0].set();
    EXPECT_EQ(client.rest(), "wait 0\n");
    EXPECT_EQ(Client(app).ask("others"), "others");
  }
}

REAL_TEST(Serve, ARefusalNeverFollowsAReplyOnAnOrderedConnection) {
  TestApp app;
  app.launch(
      [](mt::Request& request) {
        EXPECT_OK(request.reply(request.bytes()));
        throw std::runtime_error("after the reply");
      },
      {.refusal = say_refused});
  EXPECT_EQ(Client(app).finish("a\n"), "a\n");
}

REAL_TEST(Serve, AReplyNeverFollowsARefusal) {
  TestApp app;
  const auto kept = app.per_worker<std::optional<mt::Request>>();
  app.launch(
      [kept](mt::Request& request) {
        if (request.body() == "keep") {
          *kept = request;
          throw std::runtime_error("after keeping it");
        }
        EXPECT_FAILS((*kept)->reply("too late\n"), Errc::closed);
        kept->reset();
        return request.bytes();
      },
      {.refusal = say_refused});
  EXPECT_EQ(Client(app).finish("keep\nb\n"), "refused keep\nb\n");
}

REAL_TEST(Serve, AClientThatHalfClosesGetsItsReplies) {
  Script script;
  TestApp app;
  app.launch(script.handler());
  Client client(app);
  client.send("wait 0\nunfinished");
  EXPECT_OK(client.stream.shutdown_write());
  EXPECT_EQ(Client(app).ask("meanwhile"), "meanwhile");
  script.gates[0].set();
  EXPECT_EQ(client.rest(), "wait 0\n");
  EXPECT_TRUE(app.reaches(&Stats::connections, 0));
}

REAL_TEST(Serve, CloseConnectionDeliversItsReplyThoughTheClientSendsOn) {
  Script script;
  TestApp app({"--limits.pipeline", "3"});
  app.launch(script.handler());
  Client client(app);
  client.send("big\nclose\n" + repeated("unanswered\n", 100'000));
  const std::string replies = client.rest();
  EXPECT_EQ(replies.size(), Script::big + 6);
  EXPECT_TRUE(replies.ends_with("x\nclose\n"));
}

namespace {

/// A request is "WHAT DELAY NUMBER": it is echoed, echoed twice, ignored or failed after that many turns.
mt::Result<std::string> act_out(mt::Request& request) {
  const char what = request.body()[0];
  const int delay = request.body()[2] - '0';
  if (what == '2') (void)request.reply(request.bytes());
  for (int turn = 0; turn < delay; ++turn) mt::yield();
  if (delay > 6) (void)mt::sleep(delay * 100us);
  if (what == 't') throw std::runtime_error("on purpose");
  if (what == 'f') return mt::Error(Errc::not_found, "act");
  return std::string(what == '0' ? "" : request.bytes());
}

void check_reply_order(const TestApp& app, bool refuses, unsigned seed) {
  std::minstd_rand random(seed);
  std::string requests;
  std::string expected;
  bool closed = false;
  for (const int number : upto(60)) {
    const char what = random() % (refuses ? 4 : 50) == 0 ? "tf"[random() % 2] : "0112"[random() % 4];
    const std::string request = fmt::format("{} {} {}\n", what, random() % 10, number);
    const bool fails = what == 't' || what == 'f';
    requests += request;
    closed = closed || (fails && !refuses);
    if (!closed) expected += fails ? "refused " + request : repeated(request, what - '0');
  }
  Client client(app);
  for (std::string_view rest = requests; !rest.empty();) {
    const std::string_view piece = rest.substr(0, 1 + random() % (seed % 2 == 0 ? 9 : 200));
    (void)client.stream.write_all(piece);
    rest.remove_prefix(piece.size());
    if (random() % 8 == 0) (void)mt::sleep(50us);
  }
  EXPECT_EQ(client.finish(), expected) << "seed " << seed;
}

}  // namespace

REAL_TEST(Serve, RepliesKeepTheirOrderUnderRandomDelaysFailuresAndSplits) {
  for (const Flags& flags : {Flags{}, Flags{"--limits.pipeline", "5"}, Flags{"--limits.output", "20"}}) {
    for (const bool refuses : {false, true}) {
      TestApp app(flags);
      app.launch(act_out, refuses ? mt::FramedOptions{.refusal = say_refused} : mt::FramedOptions{});
      mt::exec_all_task(upto(20),
                        [&](int n) { check_reply_order(app, refuses, static_cast<unsigned>(n) + 1); });
      EXPECT_TRUE(app.reaches(&Stats::in_flight, 0));
      EXPECT_TRUE(app.reaches(&Stats::connections, 0));
    }
  }
}

REAL_TEST(Datagrams, AreSharedOutAmongWorkersThatAllSleep) {
  TestApp app({"--workers", "4"});
  app.serve_udp([](mt::Request& request) { return request.bytes(); });
  app.launch();
  for (int count = 0; count < 400; ++count) {
    ASSERT_OK(mt::udp_sendrcv(app.address(), "hello", 30s));
    mt::sleep(1ms).value();
  }
  for (const mt::WorkerStats& worker : app.stats()) EXPECT_LT(worker.requests, 300);
}
