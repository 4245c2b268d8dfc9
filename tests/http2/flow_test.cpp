// Flow control as back-pressure, and the memory budget.

#include "http2/client.h"

namespace {

using namespace h2;
using mt::HttpRequest;
using mt::HttpResponse;

const mt::HttpRoute size_route{"*", "/size", [](const HttpRequest& request) {
                                 return HttpResponse{.body = std::to_string(request.body.size())};
                               }};

const mt::HttpRoute deaf_route{"POST",
                               "/deaf",
                               [](const HttpRequest&) { return take(1h), HttpResponse(); },
                               {.timeout = 2h, .cancel_on_disconnect = true, .stream_body = true}};

/// The most that the server says it holds, from now on.
class PeakMemory {
 public:
  explicit PeakMemory(const Server& server, mt::Duration period = 20ms) {
    const auto watch = [this, &server, period] {
      while (mt::sleep(period)) {
        const mt::Shield shield;
        peak = std::max(peak, metric_of(server, "mt_memory_held_bytes"));
      }
    };
    watcher_.spawn(watch).value();
  }

  double peak = 0;

 private:
  mt::TaskSet watcher_;
};

/// Opens more bodies of 1 MiB than 16 MiB can hold, and uses their first windows. Gives what each has left.
std::map<std::uint32_t, std::size_t> begin_large_bodies(Client& client) {
  std::map<std::uint32_t, std::size_t> unsent;
  while (unsent.size() < 48) {
    const std::uint32_t id = client.open(head_of("POST", "/size", {{"content-length", "1048576"}}));
    unsent[id] = mib - client.upload(id, std::string(NGHTTP2_INITIAL_WINDOW_SIZE, 'x'));
  }
  return unsent;
}

HTTP2_TEST(Http2Flow, AHandlerThatDoesNotReadHoldsUpOnlyItsOwnSender) {
  const Server server = serve({deaf_route, size_route});
  Client client(server.address());
  const std::string body(mib, 'x');
  for (const int count : upto(20))
    EXPECT_LE(client.upload(client.open(head_of("POST", "/deaf")), body, 0, 10ms), 64 * kib) << count;
  EXPECT_EQ(client.post("/size", body).body, "1048576");
}

HTTP2_TEST(Http2Flow, AClientThatDoesNotReadHoldsUpOnlyItsOwnHandler) {
  std::size_t written = 0;
  const auto pour = [&written](const HttpRequest&) {
    return HttpResponse{.stream = [&written](HttpResponse::Writer write) {
      mt::Result<void> sent;
      for (; sent && written < mib; written += kib) sent = write(std::string(kib, 'x'));
      return sent;
    }};
  };
  const Server server = serve({{"GET", "/pour", pour}, size_route});
  Client client(server.address(), {});
  const std::uint32_t id = client.begin_get("/pour");
  take(1s);
  EXPECT_EQ(client.replies[id].body.size(), 65535U);
  EXPECT_LT(written, 140 * kib);
  EXPECT_EQ(client.get("/size").body, "0");
  client.window_update(id, mib);
  EXPECT_EQ(client.await(id).body.size(), mib);
}

LOAD_TEST(Http2Flow, StreamsThatEndWithBytesUnreadTakeNoWindowAlong) {
  const auto early = [](const HttpRequest&) { return take(1ms), HttpResponse(); };
  const Server server = serve({{"POST", "/early", early, {.stream_body = true}}, deaf_route, size_route});
  Client client(server.address());
  const std::string body(8 * kib, 'x');
  for (const int count : upto(3000)) {
    const std::uint32_t id = client.open(head_of("POST", count % 2 == 0 ? "/early" : "/deaf"));
    ASSERT_EQ(client.upload(id, body, 0, 1s), body.size()) << count;
    if (count % 2 != 0) client.reset(id);
    if (count % 100 == 0) take(5ms);
  }
  take(1s);
  EXPECT_GE(client.credit, 512 * kib);
  EXPECT_EQ(client.post("/size", std::string(mib, 'x')).body, "1048576");
}

HTTP2_TEST(Http2Flow, PaddingTakesNoWindowAway) {
  const Server server = serve({size_route});
  Client client(server.address());
  const std::uint32_t id = client.open(head_of("POST", "/size"));
  const std::string padded = "\xffx" + std::string(255, '\0');
  for (const int count : upto(600)) {
    ASSERT_TRUE(client.until([&] { return client.replies[id].credit >= 257; }, 1s)) << count;
    client.replies[id].credit -= 257;
    client.send(NGHTTP2_DATA, NGHTTP2_FLAG_PADDED, id, padded);
    take(10ms);
  }
  client.data(id, {}, end_stream);
  EXPECT_EQ(client.await(id).body, "600");
}

HTTP2_TEST(Http2Flow, ALargeResponseDoesNotStarveASmallOne) {
  const auto large = [](const HttpRequest&) { return HttpResponse{.body = std::string(8 * mib, 'x')}; };
  const Server server = serve({{"GET", "/large", large}, size_route});
  Peer peer(mt::connect(server.address()).value());
  peer.begin_as_client({{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, largest_window}});
  peer.window_update(0, 100 * mib);
  peer.headers(1, head_of("GET", "/large"), end_stream);
  take(1ms);
  peer.headers(3, head_of("GET", "/size"), end_stream);
  take(1ms);
  std::size_t before = 0;
  for (Frame frame = peer.next_of(NGHTTP2_DATA); frame.stream == 1; frame = peer.next_of(NGHTTP2_DATA))
    before += frame.payload.size();
  EXPECT_LT(before, 2 * mib);
}

LOAD_TEST(Http2Flow, WindowsGrowToFillALongPathInsideTheBudget) {
  const auto count = [](const HttpRequest& request) {
    std::size_t size = 0;
    request.stream
        .copy_to([&size](std::string_view piece) { return size += piece.size(), mt::Result<void>(); })
        .value();
    return HttpResponse{.body = std::to_string(size)};
  };
  const Server server = serve({{"POST", "/", count, {.max_body = 64 * mib, .stream_body = true}}},
                              {"--limits.memory", "256MiB"});
  auto path = mt::test::Proxy::tcp(server.address());
  path.delay(25ms);
  const PeakMemory memory(server);
  Client client(path.address());
  const Stopwatch watch;
  EXPECT_EQ(client.post("/", std::string(64 * mib, 'x')).body, "67108864");
  EXPECT_LT(watch.elapsed() / 50ms, 50) << "round trips; the first window would take 1,024";
  EXPECT_LT(memory.peak, 32 * mib);
}

HTTP2_TEST(Http2Flow, ASlowSendersWindowDoesNotGrow) {
  const Server server = serve({size_route});
  Client client(server.address());
  const std::uint32_t id = client.open(head_of("POST", "/size"));
  for (const int count : upto(64)) {
    take(100ms);
    client.upload(id, std::string(8 * kib, 'x'));
    EXPECT_LE(client.replies[id].credit, 65535) << count;
  }
}

LOAD_TEST(Http2Flow, BodiesThatTogetherExceedTheBudgetAllArriveInTurn) {
  const Server server = serve({size_route}, {"--limits.memory", "16MiB", "--limits.frame", "2MiB"});
  auto path = mt::test::Proxy::tcp(server.address());
  path.delay(1ms);
  const PeakMemory memory(server, 2ms);
  Client client(path.address());
  const std::string body(mib, 'x');
  mt::TaskSet senders;
  int whole = 0;
  for (int count = 0; count < 48; ++count) {
    const std::uint32_t id = client.open(head_of("POST", "/size", {{"content-length", "1048576"}}));
    const auto send = [&, id] {
      client.upload(id, body, end_stream);
      whole += client.await(id).body == "1048576" ? 1 : 0;
    };
    senders.spawn(send).value();
  }
  EXPECT_OK(senders.wait());
  EXPECT_EQ(whole, 48);
  EXPECT_GT(memory.peak, 8 * mib);
  EXPECT_LE(memory.peak, 16 * mib);
}

LOAD_TEST(Http2Flow, ABodyThatWaitsBehindOthersOnASlowPathIsNotTakenForStalled) {
  const Server server =
      serve({size_route}, {"--limits.memory", "16MiB", "--limits.frame", "2MiB", "--timeouts.read", "600s"});
  Client client(server.address());
  std::map<std::uint32_t, std::size_t> unsent = begin_large_bodies(client);
  while (!unsent.empty()) {
    take(50ms);
    for (auto& [id, left] : unsent) {  // The oldest that may send has the path to itself.
      ASSERT_FALSE(client.replies[id].reset) << id;
      const std::size_t sent = client.upload(id, std::string(std::min(left, 32 * kib), 'x'), 0, 0ms);
      left -= sent;
      if (sent != 0 && left == 0) client.data(id, {}, end_stream);
      if (sent != 0) break;
    }
    std::erase_if(unsent, [](const auto& entry) { return entry.second == 0; });
  }
  for (const std::uint32_t id : std::views::keys(client.replies)) EXPECT_EQ(client.await(id).body, "1048576");
}

LOAD_TEST(Http2Flow, AStalledBodyLosesItsMemoryThoughSmallRequestsPassIt) {
  const Server server = serve({size_route}, {"--limits.memory", "16MiB", "--limits.frame", "2MiB"});
  Client client(server.address());
  begin_large_bodies(client);
  const std::string small(2 * kib, 'x');
  for (const mt::Deadline end = 2s; !end.passed(); take(10ms))
    EXPECT_EQ(client.post("/size", small).body, "2048");
  EXPECT_TRUE(std::ranges::any_of(std::views::values(client.replies), [](const Reply& reply) {
    return reply.reset == NGHTTP2_ENHANCE_YOUR_CALM;
  }));
}

LOAD_TEST(Http2Flow, UnreadBodiesStayInsideTheBudgetAndOthersAreServed) {
  const Server server = serve({deaf_route, size_route}, {"--limits.memory", "16MiB"});
  const PeakMemory memory(server, 5ms);
  Client greedy(server.address());
  const std::string body(64 * kib, 'x');
  for (int count = 0; count < 500; ++count) greedy.open(head_of("POST", "/deaf"));
  for (std::uint32_t id = 1; id < 1000 && !greedy.is_closed; id += 2) greedy.upload(id, body, 0, 1ms);
  EXPECT_EQ(Client(server.address()).post("/size", "abc").body, "3");
  EXPECT_GT(memory.peak, 8 * mib);
  EXPECT_LE(memory.peak, 16 * mib);
}

LOAD_TEST(Http2Flow, UnreadResponsesStayInsideTheBudget) {
  const auto large = [](const HttpRequest&) {
    return take(10ms), HttpResponse{.body = std::string(mib, 'x')};
  };
  const Server server = serve({{"GET", "/large", large}, size_route}, {"--limits.memory", "32MiB"});
  const PeakMemory memory(server, 11ms);
  Client greedy(server.address(), {});
  for (int count = 0; count < 100; ++count) greedy.begin_get("/large");
  take(100ms);
  EXPECT_LE(memory.peak, 32 * mib);
  EXPECT_EQ(Client(server.address()).get("/large").body.size(), mib);
  take(1ms);
  EXPECT_LT(metric_of(server, "mt_memory_held_bytes"), mib);
}

HTTP2_TEST(Http2Flow, ABodyThatEndsAfterItsRefusalLeavesNothingCounted) {
  const auto refuse = [](const HttpRequest&) { return mt::http::error(401); };
  const Server server = serve({{"POST", "/", refuse, {.stream_body = true}}});
  {
    Client client(server.address(), {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 0}});
    for (const int count : upto(100)) {
      const std::uint32_t id = client.open(head_of("POST", "/"));
      EXPECT_EQ(client.upload(id, std::string(60 * kib, 'x')), 60 * kib) << count;
      take(1ms);
      client.data(id, {}, end_stream);
    }
    take(1ms);
  }
  take(1s);
  EXPECT_EQ(metric_of(server, "mt_memory_held_bytes"), 0);
}

LOAD_TEST(Http2Flow, AStreamThatWaitsForItsTurnIsNotTakenForUnread) {
  const auto large = [](const HttpRequest&) { return HttpResponse{.body = std::string(100 * kib, 'x')}; };
  const Server server = serve({{"GET", "/", large}}, {"--timeouts.write", "1s"});
  Peer peer(mt::connect(server.address()).value());
  peer.begin_as_client({{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, largest_window}});
  for (std::uint32_t id = 1; id < 20; id += 2) peer.headers(id, head_of("GET", "/"), end_stream);
  for (int whole = 0; whole < 10;) {
    const Frame frame = peer.next(10s);
    ASSERT_TRUE(frame && frame.type != NGHTTP2_RST_STREAM);
    if (frame.type != NGHTTP2_DATA) continue;
    whole += frame.ends_stream() ? 1 : 0;
    take(100ms);
    peer.window_update(0, frame.payload.size());
  }
}

HTTP2_TEST(Http2Flow, AResponseWithOnlyItsEndLeftToSendTimesOutToo) {
  const auto empty = [](const HttpRequest&) {
    return HttpResponse{.stream = [](auto) { return mt::Result<void>(); }};
  };
  const Server server = serve({{"GET", "/", empty}}, {"--timeouts.write", "2s"});
  Client client(server.address(), {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 0}});
  EXPECT_TRUE(client.await(client.begin_get("/"), 3s).is_over());
}

HTTP2_TEST(Http2Flow, AResponseThatNobodyReadsIsReset) {
  const auto large = [](const HttpRequest&) { return HttpResponse{.body = std::string(mib, 'x')}; };
  const Server server = serve({{"GET", "/large", large}, size_route}, {"--timeouts.write", "2s"});
  Client client(server.address(), {});
  const Stopwatch watch;
  EXPECT_EQ(client.get("/large").reset, NGHTTP2_CANCEL);
  EXPECT_GE(watch.elapsed(), 2s);
  EXPECT_EQ(client.get("/size").body, "0");
}

}  // namespace
