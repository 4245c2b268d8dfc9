// Workers, and an App's start and stop.

#include <deque>

#include "harness.h"
#include "support/process.h"

namespace {

/// Adds to a list when it is made and when it is destroyed.
class Witness {
 public:
  explicit Witness(std::vector<std::string>& events) : events_(events) { events_.emplace_back("made"); }
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness() { events_.emplace_back("destroyed"); }

  void note(const char* event) { events_.emplace_back(event); }

 private:
  std::vector<std::string>& events_;
};

std::string say_worker(mt::Request& /*request*/) { return fmt::format("{}\n", mt::this_worker::index()); }

}  // namespace

REAL_TEST(Workers, StartInOrderAndStopInReverse) {
  std::vector<std::string> events;
  TestApp app;
  app.on_start([&] {
    EXPECT_OK(mt::sleep(1ms));
    events.emplace_back("start 1");
  });
  const auto witness = app.per_worker([&] { return Witness(events); });
  app.on_start([witness] { witness->note("start 2"); });
  app.on_stop([witness] { witness->note("stop 1"); });
  app.on_stop([] { throw std::runtime_error("on purpose"); });
  app.on_stop([witness] { witness->note("stop 2"); });
  app.launch([witness](mt::Request& /*request*/) { witness->note("request"); });
  EXPECT_EQ(Client(app).finish("x\n"), "");
  app.stop();
  EXPECT_THAT(events, ElementsAre("start 1", "made", "start 2", "request", "stop 2", "stop 1", "destroyed"));
  EXPECT_THAT(app.log(), HasSubstr("on_stop failed: on purpose"));
}

REAL_TEST(Workers, FewLongConnectionsSpreadEvenlyAndEachWorkerHasItsOwnState) {
  TestApp app({"--workers", "3"});
  const auto count = app.per_worker<int>();
  app.launch([count](mt::Request& /*request*/) { return fmt::format("{}\n", ++*count); });
  std::deque<Client> clients;
  std::string counts;
  for (int made = 0; made < 6; ++made) counts += clients.emplace_back(app).ask("count");
  EXPECT_EQ(counts, "111222");
  ASSERT_TRUE(app.reaches(&Stats::connections, 6));
  ASSERT_EQ(app.stats().size(), 3);
  for (const Stats& worker : app.stats()) EXPECT_EQ(worker.connections, 2);
  EXPECT_THROW((void)*count, mt::BadResult);
  EXPECT_THROW((void)mt::this_worker::index(), mt::BadResult);
}

REAL_TEST(Workers, TimersRunInEachAndOutliveAnException) {
  std::array<std::atomic<int>, 2> ticks{};
  TestApp app({"--workers", "2"});
  app.every(1ms, [&] {
    if (++ticks.at(mt::this_worker::index()) == 1) throw std::runtime_error("on purpose");
  });
  app.launch(echo_request);
  EXPECT_TRUE(eventually([&] { return ticks[0] > 2 && ticks[1] > 2; }));
  EXPECT_TRUE(app.logs("a timer failed: on purpose"));
}

REAL_TEST(Workers, SendToAndCallEachOther) {
  TestApp app({"--workers", "2"});
  const auto heard = app.per_worker<std::string>();
  app.on_message([heard](std::string_view bytes) {
    if (bytes == "throw") throw std::runtime_error("on purpose");
    return fmt::format("{}:{} ", mt::this_worker::index(), *heard += bytes);
  });
  app.launch([](mt::Request& /*request*/) {
    std::string answers;
    for (std::size_t worker = 0; worker < mt::this_worker::count(); ++worker) {
      EXPECT_OK(mt::this_worker::try_send(worker, "a"));
      EXPECT_OK(mt::this_worker::send(worker, "b"));
      EXPECT_FALSE(mt::this_worker::call(worker, "throw"));
      answers += mt::this_worker::call(worker, "c").value().view();
    }
    EXPECT_FAILS(mt::this_worker::send(2, "x"), Errc::not_found);
    return answers;
  });
  EXPECT_EQ(Client(app).finish("go\n"), "0:abc 1:abc ");
}

REAL_TEST(Stop, FinishesAcceptedRequestsAndClosesIdleConnections) {
  Script script;
  TestApp app({"--workers", "2"});
  app.serve_udp(script.handler());
  app.launch(script.handler());
  Client idle(app);
  EXPECT_EQ(idle.ask("hello"), "hello");
  Client busy(app);
  busy.send("wait 0\nbehind\n");
  DatagramClient datagrams(app.address());
  datagrams.send("wait 0");
  ASSERT_TRUE(script.has_started(4));
  auto stopping = start([&] { app.stop(); });
  EXPECT_EQ(idle.rest(), "");
  script.gates[0].set();
  EXPECT_EQ(busy.rest(), "wait 0\nbehind\n");
  EXPECT_EQ(datagrams.next(), "wait 0");
  (void)stopping.join();
  EXPECT_FAILS(mt::connect(app.address()), std::errc::connection_refused);
}

REAL_TEST(Stop, AnswersWhatHadBegunToArriveAndNothingLater) {
  Script script;
  TestApp app({"--limits.pipeline", "1"});
  app.launch(script.handler(), {.refusal = say_refused});
  const mt::Endpoint address = app.address();
  Client idle(address);
  Client client(address);
  client.send("wait 0\nread\n");
  ASSERT_TRUE(script.has_started(1));
  client.send("unread\nha");
  EXPECT_EQ(idle.ask("hello"), "hello");
  auto stopping = start([&] { app.stop(); });
  EXPECT_EQ(idle.rest(), "");
  client.send("lf\ntoo late\n");
  script.gates[0].set();
  EXPECT_EQ(client.rest(), "wait 0\nread\nunread\nhalf\n");
  (void)stopping.join();
}

REAL_TEST(Stop, CancelsHandlersAfterTheDrainTime) {
  std::atomic<int> waiting{0};
  const auto overstay = [&] {
    ++waiting;
    EXPECT_OK(mt::this_worker::wait_for_stop());
    EXPECT_FAILS(hang(), Errc::cancelled);
    --waiting;
  };
  TestApp app({"--timeouts.drain", "50ms", "--listeners.own", "127.0.0.1:0"});
  app.serve_connections([&](mt::Stream& /*stream*/) { overstay(); }, {.listener = "own"});
  app.on_stop([&] { EXPECT_EQ(waiting, 0); });
  app.launch([&](mt::Request& /*request*/) { overstay(); });
  Client framed(app);
  Client owned(app.address("own"));
  framed.send("x\n");
  ASSERT_TRUE(eventually([&] { return waiting == 2; }));
  app.stop();
  EXPECT_EQ(framed.rest() + owned.rest(), "");
  EXPECT_THAT(app.log(), HasSubstr("timeouts.drain is over"));
}

REAL_TEST(Stop, ARequestMayOutliveTheApp) {
  std::vector<mt::Request> kept;
  std::atomic<int> count{0};
  const auto keep = [&](mt::Request& request) {
    kept.push_back(request);
    ++count;
  };
  auto app = std::make_unique<TestApp>(Flags{"--timeouts.drain", "0"});
  app->serve_udp(keep);
  app->launch(keep);
  const mt::Endpoint address = app->address();
  Client client(address);
  client.send("one\ntwo\n");
  ASSERT_TRUE(eventually([&] { return count == 2; }));
  DatagramClient(address).send("three");
  ASSERT_TRUE(eventually([&] { return count == 3; }));
  app.reset();
  EXPECT_EQ(client.rest(), "");
  EXPECT_OK(mt::bind_datagram(address));
  EXPECT_EQ(kept[1].body(), "two");
  for (const mt::Request& request : kept) {
    EXPECT_FAILS(request.reply("late"), Errc::closed);
    request.close_connection();
  }
}

REAL_TEST(Start, AFailingOnStartStopsItWithTheCause) {
  std::vector<std::string> events;
  TestApp app;
  (void)app.per_worker([&] { return Witness(events); });
  app.on_start([] { throw std::runtime_error("no database"); });
  app.on_stop([] { ADD_FAILURE() << "it never started"; });
  EXPECT_THAT(thrown_by([&] { app.launch(echo_request); }), HasSubstr("no database"));
  EXPECT_THAT(events, ElementsAre("made", "destroyed"));
}

REAL_TEST(Start, OneWorkersFailureEndsTheOthers) {
  TestApp app({"--workers", "3"});
  app.on_start([] {
    if (mt::this_worker::index() == 1) throw std::runtime_error("no database");
    if (mt::this_worker::index() == 2) hang().value();
  });
  EXPECT_THAT(thrown_by([&] { app.launch(echo_request); }), HasSubstr("worker 1 cannot start: no database"));
}

REAL_TEST(Start, IsBoundByItsTimeout) {
  TestApp app({"--timeouts.start", "50ms"});
  app.on_start([] { hang().value(); });
  EXPECT_THAT(thrown_by([&] { app.launch(echo_request); }), HasSubstr("worker 0"));
}

REAL_TEST(Start, ATakenAddressIsNamed) {
  const mt::Listener taken = mt::listen(any_port()).value();
  TestApp app({"--listen", taken.local().to_string()});
  EXPECT_THAT(thrown_by([&] { app.launch(echo_request); }), HasSubstr(taken.local().to_string()));
}

TEST(Start, WorksFromAPlainThreadAndLeavesNoDescriptor) {
  const std::size_t descriptors = open_descriptors();
  {
    TestApp app({"--workers", "2"});
    app.launch(say_worker);
    mt::run([&] { EXPECT_THAT(Client(app).ask("who"), testing::AnyOf("0", "1")); });
    app.stop();
    app.stop();
    EXPECT_THROW(app.App::start(), std::logic_error);
    EXPECT_THROW(app.reload(), std::logic_error);
  }
  EXPECT_EQ(open_descriptors(), descriptors);
}

TEST(Start, MistakesInTheDescriptionThrow) {
  mt::App app;
  app.serve_tcp(mt::framing::line(), echo_request);
  EXPECT_THROW(app.serve_http({}), std::invalid_argument);
  EXPECT_THROW(app.serve_udp(echo_request, {.listener = "two words"}), std::invalid_argument);
  EXPECT_THROW(app.serve_connections(std::function<void(mt::Stream&)>(), {.listener = "own"}),
               std::invalid_argument);
  EXPECT_THROW(app.every(0s, [] {}), std::invalid_argument);
  EXPECT_THROW((void)app.setting<bool>("workers", false), std::invalid_argument);
  EXPECT_THROW(app.set_default("timeouts.request", "soon"), std::invalid_argument);
  EXPECT_THAT(thrown_by([&] { app.set_default("timeout.idle", "1s"); }), EndsWith("timeouts.idle"));
}
