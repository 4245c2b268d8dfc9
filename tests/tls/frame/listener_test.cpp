// The server frame's listeners under TLS.

#include <micro_thread/context/internal/checkers.h>
#include <sys/resource.h>

#include <deque>
#include <future>

#include "tls/frame/tls_harness.h"

namespace {

REAL_TEST(TlsListener, EveryKindGainsItByConfigAloneAndKnowsItsClient) {
  const Pki pki;
  Flags flags =
      tls_flags(pki.leaf, {"--tls.client-ca", pki.authority.file(), "--listeners.plain=0", "--admin=0"});
  for (const char* name : {"codec", "http", "own", "admin"}) {
    if (name != std::string_view("admin")) flags.push_back(fmt::format("--listeners.{}=0", name));
    flags.push_back(fmt::format("--tls.listeners.{}.certificate={}", name, pki.leaf.file()));
    flags.push_back(fmt::format("--tls.listeners.{}.key={}", name, pki.leaf.key_file()));
    flags.push_back(fmt::format("--tls.listeners.{}.client-ca={}", name, pki.authority.file()));
  }
  TestApp app(flags);
  app.serve({.framing = mt::framing::line()}, tell_who, {.listener = "codec"});
  app.serve_tcp(mt::framing::line(), tell_who, {.listener = "plain"});
  const auto page = [](const mt::HttpRequest& request) {
    return mt::HttpResponse{.body = request.tls->common_name + " by " + request.tls->alpn};
  };
  app.serve_http({{"GET", "/", page}}, {.listener = "http"});
  app.serve_connections([](mt::Stream& stream) { (void)stream.write_all(stream.tls()->subject); },
                        {.listener = "own"});
  app.launch(tell_who);

  const mt::tls::Client tls =
      mt::tls::Client::create(
          {pki.authority.file(), pki.billing.file(), pki.billing.key_file(), {}, {"spdy/3", "http/1.1"}})
          .value();
  EXPECT_EQ(TlsClient(app.address(), tls).ask("who"), "billing at 0");
  EXPECT_EQ(TlsClient(app.address("codec"), tls).ask("who"), "billing at 0");
  EXPECT_EQ(Client(app.address("plain")).ask("who"), "plain at 0");
  TlsClient own(app.address("own"), tls);
  EXPECT_EQ(read_to_end(own.stream), "CN=billing,O=Tests");
  TlsClient browser(app.address("http"), tls);
  EXPECT_THAT(http_get(browser, "/"), EndsWith("billing by http/1.1"));
  for (const char* name : {"main", "codec", "http", "own", "admin"})
    EXPECT_TLS_FAILS(call_over(pki.client(), app.address(name)), mt::tls::Code::certificate_required) << name;
  EXPECT_TRUE(app.logs("TLS handshake: The peer sent no certificate"));

  ASSERT_TRUE(app.reaches(&Stats::connections, 0));
  TlsClient scraper(app.address("admin"), tls);
  const std::string metrics = http_get(scraper, "/metrics");
  EXPECT_THAT(metrics, HasSubstr("mt_tls_handshakes_total{result=\"full\",worker=\"0\"} 4\n"));
  EXPECT_THAT(metrics, HasSubstr("mt_tls_handshakes_total{result=\"failed\",worker=\"0\"} 4\n"));
  const std::string_view expiry = "mt_tls_certificate_expiry_seconds{listener=\"main\"} ";
  ASSERT_THAT(metrics, HasSubstr(expiry));
  EXPECT_NEAR(std::stod(metrics.substr(metrics.find(expiry) + expiry.size())),
              static_cast<double>(std::time(nullptr) + std::chrono::seconds(90 * 24h).count()), 120);
}

REAL_TEST(TlsListener, APipelineLargerThanAnyReadIsAnsweredWithNoFurtherInput) {
  const Pki pki;
  TestApp app(tls_flags(pki.leaf, {"--limits.pipeline=4"}));
  app.launch(echo_request);
  TlsClient client(app.address(), pki.client());
  client.send(repeated("a short request\n", 1000));
  for (int count = 0; count < 1000; ++count) ASSERT_EQ(client.line(), "a short request");
  const std::string large(1'000'000, 'x');
  EXPECT_TRUE(client.ask(large) == large);
}

REAL_TEST(TlsListener, WithNoCloseNotifyAWholeRequestIsAnsweredAndHalfOfOneIsNot) {
  const Pki pki;
  TestApp app(tls_flags(pki.leaf));
  app.launch(echo_request);
  TlsClient client(app.address(), pki.client());
  client.send("whole\nhal");
  ::shutdown(client.stream.fd(), SHUT_WR);
  EXPECT_EQ(read_to_end(client.stream), "whole\n");
}

REAL_TEST(TlsListener, ALastReplyOfAnySizeEndsCleanlyAndASmallOneInTheSameSend) {
  const Pki pki;
  Script script;
  TestApp app(tls_flags(pki.leaf));
  app.launch(script.handler());
  for (const std::size_t size : {10U, 65'530U, 70'000U, 3'000'000U}) {
    TlsClient client(app.address(), pki.client());
    const std::string line = std::string(size, 'x') + "close\n";
    client.send(line);
    EXPECT_TRUE(read_to_end(client.stream) == line);
  }
  const mt::tls::Client tls = pki.client();
  EXPECT_EQ(call_over(tls, app.address(), "close\n").value(), "close\n");
  EXPECT_EQ(mt::pool_stats().idle, 0U);  // So the pool never offers a connection that is closing.
}

REAL_TEST(TlsListener, PlainHttpIsClosedAtOnceAndOthersCarryOn) {
  const Pki pki;
  TestApp app(tls_flags(pki.leaf, {"--timeouts.handshake=never"}));
  app.launch(echo_request);
  TlsClient healthy(app.address(), pki.client());
  Client plain(app);
  plain.send("GET / HTTP/1.1\r\n\r\n");
  EXPECT_EQ(plain.rest(), "");
  EXPECT_TRUE(app.logs("The peer does not speak TLS"));
  EXPECT_EQ(healthy.ask("hello"), "hello");
  EXPECT_TRUE(app.reaches(&Stats::connections, 1));
}

REAL_TEST(TlsListener, AThousandThatStallKeepNobodyOut) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  const Pki pki;
  TestApp app(tls_flags(pki.leaf, {"--limits.handshakes=8", "--timeouts.handshake=never"}));
  app.launch(echo_request);
  TlsClient established(app.address(), pki.client());
  const std::string hello = client_hello(pki.client());
  const std::array<std::string, 3> starts{"", hello.substr(0, 50), hello};
  std::deque<Client> stalled;
  for (std::size_t count = 0; count < 1000; ++count) stalled.emplace_back(app).send(starts[count % 3]);
  ASSERT_TRUE(eventually([&] { return app.total(&Stats::connections) > 900; }));
  EXPECT_EQ(established.ask("hello"), "hello");
  EXPECT_EQ(TlsClient(app.address(), pki.client()).ask("hello"), "hello");
  EXPECT_TRUE(app.logs("its TLS handshake has stalled, and others wait"));
  // Of 333 whole hellos, only those that had a slot cost any work.
  const auto was_answered = [](Client& client) {
    char byte = 0;
    return ::recv(client.stream.fd(), &byte, 1, MSG_DONTWAIT) == 1;
  };
  EXPECT_THAT(std::ranges::count_if(stalled, was_answered), testing::AllOf(testing::Ge(8), testing::Lt(333)));
}

REAL_TEST(TlsListener, OneThatStallsGivesWayAtTheLimitOnConnections) {
  const Pki pki;
  TestApp app(tls_flags(pki.leaf, {"--limits.connections=1", "--timeouts.handshake=never"}));
  app.launch(echo_request);
  Client stalled(app);
  EXPECT_EQ(TlsClient(app.address(), pki.client()).ask("hello"), "hello");
  EXPECT_EQ(stalled.rest(), "");
}

REAL_TEST(TlsListener, AStalledHandshakeAndAStalledRecordTimeOut) {
  const Pki pki;
  TestApp impatient(tls_flags(pki.leaf, {"--timeouts.handshake=30ms"}));
  impatient.launch(echo_request);
  EXPECT_EQ(Client(impatient).rest(), "");
  EXPECT_TRUE(impatient.logs("not done after timeouts.handshake"));

  TestApp app(tls_flags(pki.leaf, {"--timeouts.read=30ms"}));
  app.launch(echo_request);
  TlsClient client(app.address(), pki.client());
  EXPECT_EQ(client.ask("hello"), "hello");
  send_raw(client.stream, "\x17\x03\x03");
  EXPECT_EQ(client.rest(), "");
  EXPECT_TRUE(app.logs("not whole after timeouts.read"));
}

REAL_TEST(TlsListener, ARequestOvertakesACrowdOfHandshakes) {
  const Pki pki;
  std::deque<Client> crowd;
  std::promise<void> go;
  const std::future<void> may_go = go.get_future();
  std::atomic<bool> is_held{false};
  std::vector<int> sockets;
  TestApp app(tls_flags(pki.leaf, {"--diagnostics.stall=never", "--timeouts.handshake=never"}));
  app.launch([&](mt::Request& request) {
    if (request.body() == "hold") {
      is_held = true;
      may_go.wait();  // With the whole worker, so that it finds all the rest at once.
    }
    char byte = 0;
    const auto was_answered = [&](int fd) { return ::recv(fd, &byte, 1, MSG_DONTWAIT | MSG_PEEK) == 1; };
    return fmt::format("{}\n", std::ranges::count_if(sockets, was_answered));
  });
  TlsClient holder(app.address(), pki.client());
  TlsClient established(app.address(), pki.client());
  const std::string hello = client_hello(pki.client());
  for (int count = 0; count < 100; ++count) crowd.emplace_back(app);
  ASSERT_TRUE(app.reaches(&Stats::connections, 102));
  holder.send("hold\n");
  ASSERT_TRUE(eventually([&] { return is_held.load(); }));
  for (Client& client : crowd) {
    client.send(hello);
    sockets.push_back(client.stream.fd());
  }
  established.send("count\n");
  go.set_value();
  EXPECT_LT(std::stoi(established.line()), 20);
  for (const int fd : sockets) ::shutdown(fd, SHUT_WR);  // Or the stop would wait for them.
}

REAL_TEST(TlsListener, AMutualClientResumesAtAnotherWorker) {
  const Pki pki;
  TestApp app(tls_flags(pki.leaf, {"--workers=2", "--tls.client-ca", pki.authority.file()}));
  app.launch(tell_who);
  const mt::tls::Client tls = pki.client_as(pki.billing);
  TlsClient first(app.address(), tls);
  const std::string first_answer = first.ask("who");
  std::deque<TlsClient> others;
  ASSERT_TRUE(eventually([&] { return others.emplace_back(app.address(), tls).ask("who") != first_answer; }));
  EXPECT_THAT(others.back().ask("who"), StartsWith("billing at "));
  for (const TlsClient& other : others) EXPECT_TRUE(other.stream.tls()->resumed);
}

REAL_TEST(TlsListener, AStopAnswersWhatHasArrivedAndDoesNotWaitForTheStalled) {
  const Pki pki;
  Script script;
  TestApp app(
      tls_flags(pki.leaf, {"--limits.pipeline=1", "--timeouts.handshake=never", "--timeouts.drain=never"}));
  app.launch(script.handler());
  Client stalled(app);
  TlsClient idle(app.address(), pki.client());
  EXPECT_EQ(idle.ask("hello"), "hello");
  TlsClient busy(app.address(), pki.client());
  busy.send("wait 0\n");
  ASSERT_TRUE(script.has_started(2));
  for (const char* line : {"one\n", "two\n", "three\n"}) busy.send(line);
  auto stopping = start([&] { app.stop(); });
  EXPECT_EQ(idle.rest(), "");
  script.gates[0].set();
  EXPECT_EQ(busy.rest(), "wait 0\none\ntwo\nthree\n");
  EXPECT_EQ(stalled.rest(), "");
  stopping.join();
}

REAL_TEST(TlsListener, DatagramsAreNoWayAroundClientCertificates) {
  const Pki pki;
  TestApp mutual(tls_flags(pki.leaf, {"--tls.client-ca", pki.authority.file()}));
  mutual.serve_udp(echo_request);
  mutual.launch(echo_request);
  EXPECT_TRUE(mutual.logs("takes no datagrams"));
  EXPECT_THAT(mutual.log(), Not(HasSubstr("(main, datagrams)")));

  TestApp app(tls_flags(pki.leaf));
  app.serve_udp(echo_request);
  app.launch(echo_request);
  EXPECT_EQ(DatagramClient(app.address()).ask("hello"), "hello");
  EXPECT_TRUE(app.logs("also takes datagrams, which TLS does not protect"));
}

REAL_TEST(TlsListener, TheOldestOfTooManyThatAreSilentAreClosed) {
  constexpr std::size_t most = 8192;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_cur < 2 * most + 1000) GTEST_SKIP() << "it needs more descriptors";
  if (mt::detail::under_tsan()) GTEST_SKIP() << "TSan cannot follow so many micro-threads";
  const Pki pki;
  TestApp app(tls_flags(
      pki.leaf, {"--timeouts.handshake=never", "--limits.connections=20000", "--limits.memory=1GiB"}));
  app.launch(echo_request);
  TlsClient established(app.address(), pki.client());
  EXPECT_EQ(established.ask("hello"), "hello");
  std::deque<Client> silent;
  while (silent.size() < most + 2) {
    silent.emplace_back(app);
    if (silent.size() % 512 != 0) continue;
    ASSERT_TRUE(
        app.reaches(&Stats::connections, static_cast<decltype(Stats::connections)>(silent.size() + 1)));
  }
  EXPECT_EQ(silent[0].rest(), "");
  EXPECT_EQ(silent[1].rest(), "");
  EXPECT_TRUE(app.reaches(&Stats::connections, most + 1));
  EXPECT_EQ(established.ask("hello"), "hello");
  EXPECT_EQ(TlsClient(app.address(), pki.client()).ask("hello"), "hello");
}

}  // namespace
