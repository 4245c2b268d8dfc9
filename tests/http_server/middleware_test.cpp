#include "frame/harness.h"
#include "wire.h"

namespace {

mt::http::Middleware mark(const char* name) {
  return [name](HttpRequest& request, Next next) {
    request.headers.emplace_back("X-In", name);
    mt::Result<HttpResponse> response = next();
    if (response) response->body += name;
    return response;
  };
}

HttpResponse list_marks(const HttpRequest& request) {
  HttpResponse response;
  for (const auto& [name, value] : request.headers) response.body += name == "X-In" ? value : "";
  response.body += '|';
  return response;
}

mt::Result<HttpResponse> require_token(const HttpRequest& request, Next next) {
  if (request.header("Authorization") != "Bearer right") return mt::http::error(401, "no token");
  return next();
}

constexpr const char* token = "Authorization: Bearer right\r\n";

}  // namespace

HTTP_TEST(Middleware, RunsInOrderAroundAllRoutesAPrefixOrOneRoute) {
  const Server server([](mt::App& app) {
    app.use(mark("a"));
    app.serve_http({{"GET", "/open", list_marks},
                    {"GET", "/admin", list_marks},
                    {"GET", "/administer", list_marks},
                    {"GET", "/admin/{page}", list_marks, {.middleware = {mark("r")}}},
                    {"GET", "/{tenant}/keys", list_marks}});
    app.serve_http({{"GET", "/open", list_marks}}, {.listener = "inner"});
    app.use(mark("p"), {.prefix = "/admin/"});
    app.use(mark("k"), {.prefix = "/{tenant}/keys"});
    app.use(mark("i"), {.listener = "inner"});
  });
  Wire wire(server);
  EXPECT_EQ(wire.ask("GET /open").body, "a|a");
  EXPECT_EQ(wire.ask("GET /administer").body, "a|a");
  EXPECT_EQ(wire.ask("GET /admin").body, "ap|pa");
  EXPECT_EQ(wire.ask("GET /admin/users").body, "apr|rpa");
  EXPECT_EQ(wire.ask("GET /%61dmin/users").body, "apr|rpa");
  EXPECT_EQ(wire.ask("GET http://test/admin/users").body, "apr|rpa");
  EXPECT_EQ(wire.ask("GET /acme/keys").body, "ak|ka");
  EXPECT_EQ(wire.ask("GET /admin/no/such").body, "404 Not Found\npa");
  EXPECT_EQ(wire.ask("POST /open").body, "405 Method Not Allowed\na");
  EXPECT_EQ(Wire(server.address("inner")).ask("GET /open").body, "ai|ia");
}

TEST(Middleware, AScopeThatCouldNeverMatchThrows) {
  for (const char* prefix : {"", "admin", "/admin/*", "/a{b}"})
    EXPECT_THROW(mt::App().use(pass_on, {.prefix = prefix}), std::invalid_argument) << prefix;
  EXPECT_THROW(mt::App().use(pass_on, {.listener = "inner"}), std::invalid_argument);
}

HTTP_TEST(Middleware, RefusesLargeUploadsAfterTheirHeadsWithNoContinue) {
  const Server server = site_with({{"PUT", "/", echo_body, {.max_body = 200'000'000}}}, {require_token});
  mt::exec_all_task(upto(8), [&](int client) {
    Wire wire(server);
    wire.send(head_of("PUT /", length_of(100'000'000) + (client % 2 == 0 ? "Expect: 100-continue\r\n" : "")));
    const Reply reply = wire.reply(1ms);
    EXPECT_EQ(reply.body, "401 Unauthorized: no token\n");
    EXPECT_EQ(reply.header("Connection"), "close");
    EXPECT_TRUE(wire.has_ended());
  });
}

HTTP_TEST(Middleware, TheBodyWaitsInTheClientUntilItIsAskedFor) {
  mt::Event checked;
  const auto slow_check = [&](HttpRequest& request, Next next) {
    checked.wait().value();
    EXPECT_EQ(request.body, "");
    return next();
  };
  const Server server = site_with({{"PUT", "/", echo_body}}, {slow_check});
  Wire wire(server);
  const std::string body(4096 * kib, 'x');
  auto upload = start([&] { return wire.ask("PUT /", {}, body); });
  take(1s);
  EXPECT_LT(metric_of(server, "mt_memory_held_bytes"), 128 * kib);
  checked.set();
  EXPECT_TRUE(upload.join().body == body);
  EXPECT_EQ(wire.ask("PUT /", {}, "small").body, "small");
}

HTTP_TEST(Middleware, ContinueIsSentWhenTheRequestIsLetThrough) {
  const Server server = site_with({{"PUT", "/", echo_body}}, {require_token});
  Wire wire(server);
  wire.send(head_of("PUT /", length_of(2) + token + "Expect: 100-continue\r\n"));
  EXPECT_EQ(wire.reply().status, 100);
  wire.send("hi" + head_of("PUT /", std::string(token) + chunked) + chunk("ab") + chunk(""));
  EXPECT_EQ(wire.reply().body, "hi");
  EXPECT_EQ(wire.reply().body, "ab");
}

HTTP_TEST(Middleware, ASmallRefusedBodyIsSkippedAndNeverTakenForARequest) {
  const Server server = site_with({{"*", "/{any}", echo_body}}, {require_token});
  const std::string smuggled = head_of("GET /smuggled", token);
  Wire wire(server);
  wire.send(head_of("PUT /a", length_of(smuggled.size())));
  const Reply refusal = wire.reply();
  EXPECT_EQ(refusal.status, 401);
  EXPECT_EQ(refusal.header("Connection"), "none");
  wire.send(smuggled);
  EXPECT_EQ(wire.ask("PUT /a", token, "next").body, "next");

  wire.send(head_of("PUT /a", chunked));
  EXPECT_EQ(wire.reply().header("Connection"), "close");
  wire.send(smuggled);
  EXPECT_TRUE(wire.has_ended());
}

HTTP_TEST(Middleware, TheDeadlineCountsFromTheBodysLastByte) {
  const auto tell_time_left = [](const HttpRequest&) {
    return HttpResponse{.body = std::to_string(mt::current_deadline().remaining() / 1s)};
  };
  const Server server = site_with({{"PUT", "/", tell_time_left}}, {pass_on});
  Wire wire(server);
  wire.send(head_of("PUT /", length_of(2)) + "a");
  take(25s);
  wire.send("b");
  EXPECT_EQ(wire.reply().body, "10");
}

HTTP_TEST(Middleware, SeesABadBodyAsItsStatus) {
  const Server server = site_with({{"PUT", "/", echo_body}}, {mark("!")}, {"--limits.frame", "10"});
  const std::vector<std::pair<std::string, std::string>> cases{
      {head_of("PUT /", length_of(11)), "413 Payload Too Large: the limit is 10 bytes\n!"},
      {head_of("PUT /", chunked) + chunk("123456") + chunk("123456"),
       "413 Payload Too Large: the limit is 10 bytes\n!"},
      {head_of("PUT /", chunked) + "z\r\n", "400 Bad Request: bad chunk\n!"},
      {head_of("PUT /", length_of(5)) + "ab", "408 Request Timeout\n!"}};
  for (const auto& [bytes, answer] : cases) {
    Wire wire(server);
    wire.send(bytes);
    EXPECT_EQ(wire.reply().body.substr(3), answer.substr(3));
    EXPECT_TRUE(wire.has_ended());
  }
  EXPECT_EQ(server.app().stats()[0].failed, 0);
}

HTTP_TEST(Middleware, CanReadTheBodyFirst) {
  const auto check_signature = [](HttpRequest& request, Next next) -> mt::Result<HttpResponse> {
    next.read_body().value();
    if (request.header("X-Size") != std::to_string(request.body.size())) return HttpResponse{403};
    return next();
  };
  const Server server = site_with({{"POST", "/", echo_body}}, {check_signature});
  Wire wire(server);
  EXPECT_EQ(wire.ask("POST /", "X-Size: 3\r\n", "abcd").status, 403);
  EXPECT_EQ(wire.ask("POST /", "X-Size: 3\r\n", "abc").body, "abc");
}

HTTP_TEST(Middleware, SlowUploadsDoNotUseUpThePlacesForRequests) {
  const Server server = site_with({{"*", "/", echo_body}}, {pass_on}, {"--limits.requests", "4"});
  std::deque<Wire> slow;
  for (; slow.size() < 20; take(1ms)) slow.emplace_back(server).send(head_of("PUT /", length_of(2)));
  EXPECT_EQ(Wire(server).ask("GET /").status, 200);
  for (Wire& wire : slow) {
    wire.send("hi");
    EXPECT_EQ(wire.reply().body, "hi");
  }
}

HTTP_TEST(Middleware, AStopWaitsForAnUploadThatHasStarted) {
  const Server server = site_with({{"PUT", "/", echo_body}}, {pass_on});
  Wire wire(server);
  wire.send(head_of("PUT /", length_of(2)));
  take(1ms);
  auto stopping = start([&] { server.app().stop(); });
  take(1s);
  wire.send("hi");
  const Reply reply = wire.reply();
  EXPECT_EQ(reply.body, "hi");
  EXPECT_EQ(reply.header("Connection"), "close");
  (void)stopping.join();
}

HTTP_TEST(RequestId, IsKeptOrMadeAndReachesTheContextAndEveryResponse) {
  const auto tell = [](const HttpRequest& request) {
    if (request.query("throw")) throw std::runtime_error("on purpose");
    return HttpResponse{.body = std::string(mt::RequestContext::current().get("x-request-id").value())};
  };
  const Server server = site_with({{"GET", "/", tell}}, {mt::http::request_id()});
  Wire wire(server);
  EXPECT_EQ(wire.ask("GET /", "x-request-id: abc-1\r\n").body, "abc-1");
  const Reply made = wire.ask("GET /", "X-Request-Id: two words\r\n");
  EXPECT_THAT(made.body, testing::MatchesRegex("[0-9a-f]{32}"));
  EXPECT_EQ(made.header("X-Request-Id"), made.body);
  EXPECT_NE(wire.ask("GET /").body, made.body);
  for (const char* line : {"GET /?throw", "GET /none"})
    EXPECT_EQ(wire.ask(line, "X-Request-Id: 7\r\n").header("X-Request-Id"), "7") << line;
}

HTTP_TEST(Observing, EveryRequestIsLoggedAndCountedByRouteAndStatus) {
  const Folder folder;
  const auto work = [](const HttpRequest& request) {
    if (request.param("id") == "bad") throw std::runtime_error("on purpose");
    take(5ms);
    return HttpResponse{.body = "done"};
  };
  {
    const Server server = site_with({{"GET", "/users/{id}", work, {.max_in_flight = 1}}},
                                    {require_token, mt::http::access_log(), mt::http::request_id()},
                                    {"--log.file", folder.path("log"), "--log.level", "info"});
    Wire wire(server);
    wire.send(head_of("GET /users/1?key=secret", std::string(token) + "X-Request-Id: r1\r\n"));
    take(1ms);
    EXPECT_EQ(Wire(server).ask("GET /users/2", token).status, 503);
    EXPECT_EQ(wire.reply().status, 200);
    EXPECT_EQ(wire.ask("GET /users/3").status, 401);
    EXPECT_EQ(wire.ask("GET /users/bad", token).status, 500);
    EXPECT_EQ(wire.ask("GET /a\"b", token).status, 404);
    EXPECT_EQ(wire.ask("GET / nonsense").status, 400);
    const auto count = [&](const char* route, int status) {
      return metric_of(
          server,
          fmt::format(R"(mt_http_responses_total{{listener="main",route="{}",status="{}")", route, status));
    };
    for (const int status : {200, 401, 500, 503}) EXPECT_EQ(count("GET /users/{id}", status), 1) << status;
    for (const int status : {400, 404}) EXPECT_EQ(count("none", status), 1) << status;
    EXPECT_EQ(
        metric_of(server, R"(mt_http_request_duration_seconds_sum{listener="main",route="GET /users/{id}")"),
        0.005);
    server.app().stop();
  }
  const std::string log = folder.read("log");
  for (const char* line : {"GET /users/1 200 4 B 5.000 ms id=r1", "GET /users/2 503 24 B 0.000 ms shed",
                           "GET /users/3 401", "GET /users/bad 500", "GET /a\\\"b 404", "- - 400"}) {
    EXPECT_THAT(log, HasSubstr(line));
  }
  EXPECT_THAT(log, Not(HasSubstr("secret")));
}

HTTP_TEST(Middleware, APrefixCoversEveryWayUnderIt) {
  const Server server([](mt::App& app) {
    app.use(require_token, {.prefix = "/files/private"});
    app.serve_http({{"GET", "/files/{path...}", echo_body}});
  });
  for (const char* path :
       {"private/key", "private%2Fkey", "/private/key", "./private", "x/%2e%2e/private", "private/.."})
    EXPECT_EQ(Wire(server).ask(fmt::format("GET /files/{}", path)).status, 401) << path;
  EXPECT_EQ(Wire(server).ask("GET /files/x/private").status, 200);
}

HTTP_TEST(Middleware, ChangesNoneOfTheLimitsOnUploads) {
  int running = 0;
  int most = 0;
  const auto work = [&](const HttpRequest&) {
    return most = std::max(most, ++running), take(1s), --running, HttpResponse();
  };
  const Server server = site_with({{"PUT", "/", work}, {"PUT", "/two", work, {.max_in_flight = 2}}},
                                  {pass_on}, {"--limits.requests", "8"});
  for (const auto& [line, limit] : {std::pair("PUT /", 8), {"PUT /two", 2}}) {
    std::deque<Wire> slow;
    for (; slow.size() < 30; take(1ms)) slow.emplace_back(server).send(head_of(line, length_of(1)));
    EXPECT_EQ(Wire(server).ask(line, {}, "x").status, 200);
    for (Wire& wire : slow) wire.send("x");
    take(2s);
    EXPECT_EQ(std::exchange(most, 0), limit);
  }
}

MT_TEST(Middleware, LargeUploadsTakeTurnsForMemory, .runs = 1, .time_limit = 100s) {
  const Server server = site_with({{"PUT", "/", [](const HttpRequest&) { return HttpResponse(); }}},
                                  {pass_on}, {"--limits.memory", "16MiB"});
  const std::string part(128 * kib, 'x');
  mt::exec_all_task(upto(40), [&](int client) {
    take(client * 2ms);
    Wire wire(server);
    wire.send(head_of("PUT /", length_of(8 * part.size())));
    for (int sent = 0; sent < 8; ++sent, take(10ms)) wire.send(part);
    EXPECT_EQ(wire.reply().status, 200) << client;
  });
}

HTTP_TEST(Middleware, ItsContextReachesAStreamedResponse) {
  const auto tell = [](HttpResponse::Writer write) {
    return write(mt::RequestContext::current().get("x-request-id").value_or("none"));
  };
  const Server server =
      site_with({{"GET", "/", [&](const HttpRequest&) { return HttpResponse{.stream = tell}; }}},
                {mt::http::request_id()});
  EXPECT_EQ(Wire(server).ask("GET /", "X-Request-Id: 7\r\n").body, "7");
}
