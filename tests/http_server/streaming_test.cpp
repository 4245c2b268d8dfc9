// Bodies that stream, in both directions.

#include "frame/harness.h"
#include "wire.h"

namespace {

const mt::http::RouteOptions streamed{.max_body = 100'000'000, .stream_body = true};

mt::Result<HttpResponse> count_bytes(const HttpRequest& request) {
  std::size_t size = 0;
  while (true) {
    const mt::Result<std::string_view> piece = request.stream.read();
    if (!piece) return piece.error();
    if (piece->empty()) return HttpResponse{.body = std::to_string(size)};
    size += piece->size();
    take(1ms);
  }
}

HttpResponse echo_as_it_comes(const HttpRequest& request) {
  return {.stream = [&request](HttpResponse::Writer write) {
    for (std::string_view piece; !(piece = request.stream.read().value()).empty();) write(piece).value();
    return mt::Result<void>();
  }};
}

mt::Result<void> tick_for_a_minute(HttpResponse::Writer write) {
  for (int second = 0; second < 60; ++second, take(1s)) write("x").value();
  return {};
}

}  // namespace

HTTP_TEST(Upload, GoesAtTheHandlersPace) {
  mt::Event go;
  const auto hesitate = [&](const HttpRequest& request) {
    const std::size_t first = request.stream.read().value().size();
    go.wait().value();
    return HttpResponse{.body = std::to_string(first + std::stoul(count_bytes(request).value().body))};
  };
  const Server server = site_with({{"PUT", "/", hesitate, streamed}}, {}, {"--limits.memory", "8MiB"});
  Wire wire(server);
  auto upload = start([&] { return wire.ask("PUT /", {}, std::string(20'000'000, 'x')); });
  take(1s);
  EXPECT_LT(metric_of(server, "mt_memory_held_bytes"), 600 * kib);
  go.set();
  EXPECT_EQ(upload.join().body, "20000000");
  take(1s);
  EXPECT_EQ(metric_of(server, "mt_memory_held_bytes"), 0);
}

HTTP_TEST(Upload, MayTakeAnyTimeWhileItKeepsComingUnlessTheRouteHasATimeout) {
  mt::http::RouteOptions timed = streamed;
  timed.timeout = 50s;
  const Server server =
      site_with({{"PUT", "/", count_bytes, streamed}, {"PUT", "/timed", count_bytes, timed}});
  const auto trickle = [&](const char* line, mt::Duration gap) {
    Wire wire(server);
    wire.send(head_of(line, length_of(5)));
    auto sender = start([&] {
      while (mt::sleep(gap) && wire.stream.write_all("x")) continue;
    });
    return wire.reply().body;
  };
  EXPECT_EQ(trickle("PUT /", 20s), "5");
  EXPECT_EQ(trickle("PUT /", 40s), "408 Request Timeout\n");
  EXPECT_EQ(trickle("PUT /timed", 20s), "504 Gateway Timeout\n");
}

HTTP_TEST(Upload, MayBeReadInAChildButItsHandlerMayNotStall) {
  const auto in_child = [](const HttpRequest& request) {
    mt::Result<HttpResponse> counted = start([&] { return count_bytes(request); }).join();
    take(std::stoi(request.param("rest")) * 1s);
    return counted;
  };
  const Server server = site_with({{"PUT", "/{rest}", in_child, streamed}});
  for (const auto& [line, status] : {std::pair("PUT /9", 200), {"PUT /11", 504}}) {
    Wire wire(server);
    wire.send(head_of(line, length_of(2)));
    for (int sent = 0; sent < 2; ++sent) take(15s), wire.send("x");
    EXPECT_EQ(wire.reply().status, status);
  }
}

HTTP_TEST(Download, KeepsEachWritersPiecesWhole) {
  const auto both = [](HttpResponse::Writer write) {
    mt::exec_all_task(std::array{'a', 'b'},
                      [&](char letter) { return write(std::string(2000 * kib, letter)); });
    return mt::Result<void>();
  };
  const Server server =
      site_with({{"GET", "/", [&](const HttpRequest&) { return HttpResponse{.stream = both}; }}});
  const std::string body = Wire(server).ask("GET /").body;
  EXPECT_EQ(body.find_first_not_of(body.front()), 2000 * kib);
}

HTTP_TEST(Upload, ThatIsCutOrTooLargeNeverLooksWhole) {
  const Server server = site_with({{"*", "/", count_bytes, {.max_body = 10, .stream_body = true}}});
  EXPECT_EQ(Wire(server).ask("GET /").body, "0");
  EXPECT_EQ(Wire(server).ask("PUT /", {}, "01234567890").status, 413);
  for (const auto& [rest, status] : {std::pair(chunk("12345"), 413), {"2\r\na", 400}, {"", 400}}) {
    Wire wire(server);
    wire.send(head_of("PUT /", chunked) + chunk("123456"));
    take(1s);
    wire.send(rest);
    EXPECT_OK(wire.stream.shutdown_write());
    EXPECT_EQ(wire.reply().status, status) << rest;
  }
  EXPECT_EQ(server.app().stats()[0].failed, 0);
}

HTTP_TEST(Upload, CanBeAnsweredAsItComesAndTheConnectionGoesOn) {
  const Server server = site_with({{"POST", "/", echo_as_it_comes, streamed}});
  Wire wire(server);
  wire.send(head_of("POST /", std::string(chunked) + "Expect: 100-continue\r\n"));
  EXPECT_EQ(wire.head().status, 100);
  EXPECT_EQ(wire.head().status, 200);
  for (const char* word : {"one", "two"}) {
    wire.send(chunk(word));
    EXPECT_EQ(wire.piece(), word);
  }
  wire.send(chunk(""));
  EXPECT_EQ(wire.piece(), "");
  EXPECT_EQ(wire.ask("POST /", {}, "again").body, "again");
}

HTTP_TEST(Upload, CannotBeReadAfterItsResponseOrOnAnotherKindOfRoute) {
  HttpRequest kept;
  const auto keep = [&](const HttpRequest& request) { return kept = request, HttpResponse(); };
  const Server server = site_with({{"PUT", "/streamed", keep, streamed}, {"PUT", "/whole", keep}});
  Wire wire(server);
  EXPECT_EQ(wire.ask("PUT /streamed", {}, "hi").status, 200);
  EXPECT_FAILS(kept.stream.read(), Errc::closed);
  EXPECT_EQ(wire.ask("PUT /whole", {}, "hi").status, 200);
  EXPECT_THAT(outcome(kept.stream.read()), HasSubstr("stream_body"));
}

// Over TCP, as only that loses a response to a reset.
REAL_TEST(Upload, ThatWasRefusedMayPauseFinishAndReadItsStatus) {
  TestApp app({"--limits.frame", "1000"});
  app.serve_http({{"PUT", "/", echo_body}});
  app.launch();
  Wire wire(app.address());
  const std::string half(500 * kib, 'x');
  wire.send(head_of("PUT /", length_of(2 * half.size())) + half);
  take(1500ms);
  for (std::size_t sent = 0; sent < half.size(); sent += 100 * kib, take(1ms))
    wire.send(half.substr(0, 100 * kib));
  EXPECT_EQ(wire.reply(60s).status, 413);
}

HTTP_TEST(Upload, ThatWasRefusedIsNotReadForEver) {
  const Server server = site_with({{"PUT", "/", echo_body}});
  for (const auto& [gap, most] : {std::pair(1s, 32s), {10s, 10s}}) {
    Wire wire(server);
    wire.send(head_of("PUT /", length_of(1'000'000'000)));
    const mt::TimePoint began = mt::now();
    while (mt::sleep(gap) && wire.stream.write_all("x")) continue;
    EXPECT_LE(mt::now() - began, most);
  }
}

HTTP_TEST(Download, OutlivesTheRequestTimeoutOnlyWithATimeoutOfItsOwn) {
  const auto tick = [](const HttpRequest& request) {
    HttpResponse response{.stream = tick_for_a_minute};
    if (const auto seconds = request.query("s"))
      response.stream_timeout = std::stoi(*seconds) * 1000ms + 500ms;
    return response;
  };
  const Server server = site_with({{"GET", "/", tick}});
  EXPECT_FALSE(Wire(server).ask("GET /").is_whole);
  EXPECT_EQ(Wire(server).ask("GET /?s=30").body.size(), 31);
  EXPECT_TRUE(Wire(server).ask("GET /?s=100").is_whole);
}

HTTP_TEST(Download, OfAKnownSizeHasALengthThatIsHeldTo) {
  const auto sized = [](const HttpRequest& request) {
    return HttpResponse{.body = "ab",
                        .stream = [](HttpResponse::Writer write) { return write("cd"); },
                        .stream_size = std::stoul(request.param("size"))};
  };
  const Server server = site_with({{"GET", "/{size}", sized}});
  Wire wire(server);
  const Reply right = wire.ask("GET /4");
  EXPECT_EQ(right.body + right.header("Content-Length"), "abcd4");
  EXPECT_FALSE(wire.ask("GET /5").is_whole);
  EXPECT_FALSE(Wire(server).ask("GET /3").is_whole);
}

HTTP_TEST(Events, AQuietStreamLastsWhileItsClientDoesAndIsThenCancelled) {
  std::vector<std::string> ends;
  const auto wait = [&](auto /*write*/) {
    mt::Result<void> woken = mt::Event().wait();
    ends.push_back(woken.error().code().message());
    return woken;
  };
  const auto helped = [&](const HttpRequest&) { return mt::http::event_stream(wait); };
  const auto by_hand = [&](const HttpRequest&) {
    return HttpResponse{.headers = {{"Content-Type", "text/event-stream; charset=utf-8"}}, .stream = wait};
  };
  const Server server = site_with({{"GET", "/helped", helped}, {"GET", "/by_hand", by_hand}});
  for (const char* line : {"GET /helped", "GET /by_hand"}) {
    Wire wire(server);
    wire.send(head_of(line));
    EXPECT_EQ(wire.head().status, 200);
    take(11min);
    EXPECT_THAT(ends, testing::IsEmpty());
    wire.stream.close();
    take(1s);
    EXPECT_THAT(std::exchange(ends, {}), testing::ElementsAre("Cancelled"));
  }
  const mt::WorkerStats stats = server.app().stats()[0];
  EXPECT_EQ(stats.in_flight + stats.connections + stats.failed, 0);
}

HTTP_TEST(SlowRequests, TheLogNamesTheRouteAndLeavesOutWhatIsMeantToLast) {
  const Folder folder;
  const auto dawdle = [](const HttpRequest&) { return take(2s), HttpResponse(); };
  const auto events = [](const HttpRequest&) {
    return mt::http::event_stream([](mt::http::EventWriter) { return mt::sleep(2s); });
  };
  {
    const Server server = site_with(
        {{"GET", "/users/{id}", dawdle}, {"GET", "/events", events}, {"PUT", "/upload", dawdle, streamed}},
        {}, {"--diagnostics.sample", "1", "--log.file", folder.path("log"), "--log.level", "warning"});
    for (const char* line : {"GET /users/7?key=secret", "GET /events", "PUT /upload"})
      EXPECT_EQ(Wire(server).ask(line).status, 200);
    server.app().stop();
  }
  const std::string log = folder.read("log");
  EXPECT_THAT(log, testing::HasSubstr("a slow request for GET /users/{id} from "));
  EXPECT_EQ(log.find("a slow"), log.rfind("a slow")) << log;
}

HTTP_TEST(Events, TextStaysInItsFieldAndSilenceGetsHeartbeats) {
  const auto produce = [](mt::http::EventWriter send) {
    EXPECT_OK(send({.data = "a\nevent: b\r\n\rc", .name = "news", .id = "7", .retry = 2s}));
    EXPECT_FAILS(send({.name = "a\nid: b"}), std::errc::invalid_argument);
    take(20s);
    return send({});
  };
  const Server server =
      site_with({{"GET", "/", [&](const HttpRequest&) { return mt::http::event_stream(produce); }}});
  const Reply reply = Wire(server).ask("GET /");
  EXPECT_EQ(reply.body,
            "event: news\nid: 7\nretry: 2000\ndata: a\ndata: event: b\ndata: \ndata: c\n\n:\n\ndata: \n\n");
  EXPECT_TRUE(reply.is_whole);
}
