// Kept connections.

#include "http_peers.h"
#include "support/process.h"

namespace {

const HttpReply closes_unanswered{.step = mt::test::drop(), .close = true};
const std::string timeout_reply =
    "HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

HttpReply echo_target_slowly(const ReceivedRequest& request) {
  return {.body = request.target, .step = mt::test::delay(10ms)};
}

/// Each of `callers` makes `calls`, and must get its own replies.
void call_together(const Caller& caller, int callers, int calls) {
  mt::exec_all_task(upto(callers), [&](int own) {
    for (const int n : upto(calls)) {
      const std::string path = fmt::format("/{}/{}", own, n);
      EXPECT_EQ(summary(caller.get(path)), "200 " + path);
    }
  });
}

}  // namespace

BOTH_CALLERS(MT_TEST, Pool, NCallersKeepNConnections) {
  const auto server = FakeHttpBackend::start({}, echo_target_slowly);
  call_together(Caller(has_base_url, server.url()), 12, 5);
  EXPECT_EQ(server.connections(), 12);
}

BOTH_CALLERS(MT_TEST, Pool, CallersPastItsBoundWaitTheirTurn) {
  const auto server = FakeHttpBackend::start({}, echo_target_slowly);
  call_together(Caller(has_base_url, server.url(), {.backend = {.max_in_flight = 1}}), 5, 2);
  EXPECT_EQ(server.connections(), 1);
  call_together(Caller(has_base_url, server.url(), {.backend = {.connections = 3}}), 9, 2);
  EXPECT_EQ(server.connections(), 4);
}

EVERY_WAY(MT_TEST, Pool, AWaiterThatGivesUpWasNotSentAndLosesNoSlot) {
  const auto server = FakeHttpBackend::start({{.step = mt::test::delay(1s)}}, echo_target);
  const Caller caller(way, server.url(), {.backend = {.max_in_flight = 1}});
  auto first = start([&] { return caller.get("/first"); });
  mt::sleep(1ms);
  auto racing = start([&] { return caller.get("/racing", 999ms); });  // It ends just as the slot comes free.
  const mt::Error late = caller.get("/late", 100ms).error();
  EXPECT_THAT(late.message(), HasSubstr("wait for a connection"));
  EXPECT_FALSE(late.may_have_been_sent());
  EXPECT_OK(first.join());
  (void)racing.join();
  EXPECT_EQ(summary(caller.get("/next")), "200 /next");
}

BOTH_CALLERS(MT_TEST, Pool, AGetIsRepeatedIfItsKeptConnectionClosesUnderIt) {
  const auto server = FakeHttpBackend::start({{},
                                              closes_unanswered,
                                              {.body = "a"},
                                              {.step = mt::test::reset()},
                                              {.body = "b"},
                                              {.raw = timeout_reply},
                                              {.body = "c"}});
  const Caller caller(has_base_url, server.url(), {.backend = {.retries = 0}});
  EXPECT_OK(caller.get("/"));
  for (const char* expected : {"200 a", "200 b", "200 c"}) EXPECT_EQ(summary(caller.get("/")), expected);
  EXPECT_EQ(server.connections(), 4);
}

BOTH_CALLERS(MT_TEST, Pool, APostThatWasWrittenIsNotRepeated) {
  const auto server =
      FakeHttpBackend::start({{}, closes_unanswered, {}, closes_unanswered, {.body = "again"}});
  const Caller caller(has_base_url, server.url());
  EXPECT_OK(caller.get("/"));
  const auto response = caller.send({.method = "POST", .url = "/"});
  EXPECT_FAILS(response, Errc::end_of_stream);
  EXPECT_TRUE(response.error().may_have_been_sent());
  EXPECT_THAT(server.requests(), SizeIs(2));

  EXPECT_OK(caller.get("/"));
  EXPECT_EQ(summary(caller.send({.method = "POST", .url = "/", .idempotent = true})), "200 again");
}

BOTH_CALLERS(VIRTUAL_TEST, Pool, ARequestThatKillsItsConnectionIsRepeatedOnlyOnce) {
  const auto server = FakeHttpBackend::start({}, [](const ReceivedRequest& request) {
    return request.target == "/poison" ? closes_unanswered : echo_target_slowly(request);
  });
  const Caller caller(has_base_url, server.url(), {.backend = {.retries = 0}});
  call_together(caller, 5, 1);
  EXPECT_TRUE(caller.get("/poison").error().may_have_been_sent());
  EXPECT_THAT(server.requests(), SizeIs(5 + 2));
}

BOTH_CALLERS(VIRTUAL_TEST, Pool, ARepeatThatCannotConnectStillSaysThatItWasSent) {
  std::optional<RawServer> server;
  mt::Event has_second_request;
  server.emplace([&](mt::Stream& stream) {
    (void)read_head(stream);
    (void)stream.write_all("HTTP/1.1 204 \r\n\r\n");
    (void)read_head(stream);
    has_second_request.set();
    (void)hang();
  });
  const Caller caller(has_base_url, server->url());
  EXPECT_OK(caller.get("/"));
  auto call = start([&] { return caller.get("/"); });
  ASSERT_OK(has_second_request.wait());
  server.reset();
  EXPECT_TRUE(call.join().error().may_have_been_sent());
}

BOTH_CALLERS(MT_TEST, Pool, NoRequestGetsA408ThatCameWhileItWasIdle) {
  const RawServer server([](mt::Stream& stream) {
    (void)read_head(stream);
    (void)stream.write_all("HTTP/1.1 204 \r\n\r\n");
    mt::sleep(1s);
    (void)stream.write_all(timeout_reply);
    (void)hang();
  });
  const Caller caller(has_base_url, server.url());
  EXPECT_EQ(summary(caller.get("/")), "204 ");
  mt::sleep(2s);
  EXPECT_EQ(summary(caller.send({.method = "POST", .url = "/"})), "204 ");
  EXPECT_EQ(server.connections, 2);
}

BOTH_CALLERS(MT_TEST, Pool, NoRequestGetsAnothersReply) {
  const auto server =
      FakeHttpBackend::start({{.body = "late", .step = mt::test::delay(2s)},
                              {.body = "cancelled", .step = mt::test::delay(2s)},
                              {.raw = "HTTP/1.1 204 \r\n\r\nHTTP/1.1 418 \r\nContent-Length: 0\r\n\r\n"},
                              {.body = "twice", .step = mt::test::duplicate()},
                              {.body = "unread", .step = mt::test::dribble(1ms)}},
                             echo_target);
  const Caller caller(has_base_url, server.url());
  EXPECT_FAILS(caller.get("/", 1s), Errc::timed_out);
  auto cancelled = start([&] { return caller.get("/"); });
  mt::sleep(1s);
  cancelled.cancel();
  EXPECT_FAILS(cancelled.join(), Errc::cancelled);
  EXPECT_EQ(summary(caller.get("/")), "204 ");
  EXPECT_EQ(summary(caller.get("/")), "200 twice");
  mt::sleep(1ms);
  EXPECT_OK(caller.open({.url = "/"}));
  EXPECT_EQ(summary(caller.get("/own")), "200 /own");
  EXPECT_EQ(server.connections(), 6);
}

BOTH_CALLERS(VIRTUAL_TEST, Pool, HeedsConnectionCloseFromEitherSide) {
  const auto server = FakeHttpBackend::start(
      {{.headers = {{"Connection", "close"}}}, {.raw = "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n"}});
  const Caller caller(has_base_url, server.url());
  EXPECT_OK(caller.get("/"));
  EXPECT_OK(caller.get("/"));
  EXPECT_OK(caller.send({.url = "/", .headers = {{"Connection", "close"}}}));
  EXPECT_OK(caller.send({.method = "POST", .url = "/"}));
  EXPECT_EQ(server.requests().at(2).header("connection"), "close");
  EXPECT_EQ(server.connections(), 4);
}

BOTH_CALLERS(VIRTUAL_TEST, Pool, IdleConnectionsAreBoundedInNumberAndTime) {
  const auto server = FakeHttpBackend::start({}, echo_target_slowly);
  const std::size_t before = open_descriptors();
  const auto open_connections = [&] { return mt::sleep(1ms), (open_descriptors() - before) / 2; };
  {
    const Caller caller(has_base_url, server.url(), {.idle_timeout = 10s, .max_idle = 3});
    call_together(caller, 8, 1);
    EXPECT_EQ(open_connections(), 3);
    mt::sleep(9s);
    EXPECT_OK(caller.get("/"));
    mt::sleep(2s);
    EXPECT_EQ(open_connections(), 1);
  }
  EXPECT_EQ(open_connections(), 0);
}

EVERY_WAY(MT_TEST, Pool, CallsOutliveTheirClient) {
  const auto server = FakeHttpBackend::start({}, echo_target_slowly);
  std::optional<Caller> caller(std::in_place, way, server.url());
  const http::BodyReader body = caller->open({.url = "/open"}).value().body;
  auto call = start([&] { return caller->get("/whole"); });
  mt::sleep(1ms);
  caller.reset();
  EXPECT_EQ(summary(call.join()), "200 /whole");
  EXPECT_EQ(read_all(body).value(), "/open");
}

// With kept connections that close unannounced, hedges and deadlines all at once.
EVERY_WAY(MT_TEST, Pool, EveryReplyIsTheCallersOwnUnderFaults) {
  unsigned count = 0;
  const auto server = FakeHttpBackend::start({}, [&](const ReceivedRequest& request) {
    ++count;
    return HttpReply{.body = request.target,
                     .step = {.delay = count * 7 % 10 * 1ms, .copies = count % 11 != 0 ? 1U : 0U},
                     .close = count % 3 == 0};
  });
  const Caller caller(way, server.url(), {.backend = {.max_in_flight = 3, .hedge_after = 4ms}});
  int answered = 0;
  mt::exec_all_task(upto(6), [&](int own) {
    for (const int n : upto(8)) {
      const std::string path = fmt::format("/{}/{}", own, n);
      const auto response = caller.get(path, (5 + 6 * n) * 1ms);
      if (response) ++answered;
      EXPECT_TRUE(response ? response->body == path : response.error() != Errc::bad_frame)
          << summary(response);
    }
  });
  EXPECT_GT(answered, 6);
}
