// What leaves for the server, and what never does.

#include "http_peers.h"

MT_TEST(Request, GetWorksInOneLine) {
  const auto server = FakeHttpBackend::start({{.headers = {{"X-Id", "7"}}, .body = "hello"}});
  const http::Response response = http::get(server.url("/a?b=c#part")).value();
  EXPECT_TRUE(response.ok());
  EXPECT_EQ(response.body, "hello");
  EXPECT_EQ(response.header("x-id"), "7");
  EXPECT_EQ(server.requests().at(0).target, "/a?b=c");
  EXPECT_EQ(server.requests().at(0).headers, (mt::HttpFields{{"Host", server.address().to_string()},
                                                             {"User-Agent", "micro_thread"},
                                                             {"Accept-Encoding", "gzip"}}));
}

TEST(Request, NeedsAScheduler) {
  EXPECT_FAILS(http::get("http://127.0.0.1:1/"), Errc::no_scheduler);
  EXPECT_FAILS(http::Client({.url = "http://127.0.0.1:1"}).get("/"), Errc::no_scheduler);
}

TEST(Request, AClientMayOutliveItsSchedulerButServesNoOther) {
  http::Client client;
  mt::run([&] {
    const auto server = FakeHttpBackend::start();
    EXPECT_OK(client.configure({.url = server.url()}));
    EXPECT_EQ(summary(client.get("/")), "200 ");
    std::thread([&] { mt::run([&] { EXPECT_FAILS(client.get("/"), Errc::wrong_scheduler); }); }).join();
  });
  mt::run([&] { EXPECT_FAILS(client.get("/"), Errc::wrong_scheduler); });
}

EVERY_WAY(VIRTUAL_TEST, Request, EveryMethodCarriesItsBody) {
  const auto server = FakeHttpBackend::start();
  const Caller caller(way, server.url());
  for (const char* method : {"GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND"}) {
    for (const std::string& body : {std::string(), std::string("small"), std::string(300'000, 'x')}) {
      ASSERT_EQ(summary(caller.send({.method = method, .url = "/", .body = body})), "200 ");
      EXPECT_EQ(server.requests().back().method, method);
      EXPECT_EQ(server.requests().back().body, body);
    }
  }
  EXPECT_EQ(server.requests().at(0).header("content-length"), std::nullopt);
  EXPECT_EQ(server.requests().at(3).header("content-length"), "0");
  EXPECT_EQ(server.connections(), way.is_http2() ? server.requests().size() : 1);
}

VIRTUAL_TEST(Request, PostSetsTheContentType) {
  const auto server = FakeHttpBackend::start();
  EXPECT_OK(http::post(server.url(), "application/json", "{}"));
  EXPECT_EQ(server.requests().at(0).header("content-type"), "application/json");
  EXPECT_EQ(server.requests().at(0).body, "{}");
}

VIRTUAL_TEST(Request, PathsAreAddedToTheBaseUrl) {
  const auto server = FakeHttpBackend::start({}, echo_target);
  const http::Client client({.url = server.url("/v2/")});
  EXPECT_EQ(summary(client.get("/users")), "200 /v2/users");
  EXPECT_EQ(summary(client.get("users")), "200 /v2/users");
  EXPECT_EQ(summary(client.get("")), "200 /v2/");
  EXPECT_EQ(summary(client.get("?a=1")), "200 /v2/?a=1");
  EXPECT_EQ(summary(client.get("//other.test/x")), "200 /v2//other.test/x");
  EXPECT_EQ(summary(client.get("/.well-known/a?to=http://b/../c")), "200 /v2/.well-known/a?to=http://b/../c");
  EXPECT_EQ(summary(client.get(server.url("/next?page=2"))), "200 /next?page=2");
  EXPECT_EQ(summary(client.get("/a b/é/100%/%41")), "200 /v2/a%20b/%C3%A9/100%25/%41");
}

VIRTUAL_TEST(Request, AWholeUrlCannotLeadAClientAway) {
  const auto own = FakeHttpBackend::start();
  const auto other = FakeHttpBackend::start();
  const http::Client client({.url = own.url(), .headers = {{"Authorization", "secret"}}});
  EXPECT_THAT(summary(client.get(other.url("/"))), HasSubstr("leads away from the client's base URL"));
  EXPECT_EQ(other.connections(), 0);
}

EVERY_WAY(VIRTUAL_TEST, Request, UsersTextStaysText) {
  const auto server = FakeHttpBackend::start({}, echo_target);
  const Caller caller(way, server.url());
  EXPECT_EQ(summary(caller.get("/u/" + http::escape("a/b?c#d e\r\n%"))), "200 /u/a%2Fb%3Fc%23d%20e%0D%0A%25");
  EXPECT_EQ(summary(caller.send({.url = "/s?x=1", .query = {{"q", "a&b=c+d"}, {"q", ""}}})),
            "200 /s?x=1&q=a%26b%3Dc%2Bd&q=");
  for (const char* climb : {"..", ".", "../admin", "..\\admin", "..;x"})
    EXPECT_THAT(summary(caller.get("/u/" + http::escape(climb) + "/name")), HasSubstr("segment")) << climb;
  EXPECT_THAT(summary(caller.get("/u/%2e%2E/name")), HasSubstr("segment"));
  EXPECT_THAT(summary(caller.get("/a\r\nX-Evil: 1")), HasSubstr("control character"));
  EXPECT_THAT(server.requests(), SizeIs(2));
}

BOTH_CALLERS(VIRTUAL_TEST, Request, AHeaderWithALineBreakIsRefused) {
  const auto server = FakeHttpBackend::start();
  const Caller caller(has_base_url, server.url());
  for (const char* value : {"secret\r\nX-Evil: 1", "secret\n", "secret\x7f"}) {
    const auto response = caller.send({.url = "/", .headers = {{"X-Token", value}}});
    EXPECT_EQ(summary(response),
              "check the header X-Token: Invalid argument: its value holds a line break or another control "
              "character");
  }
  EXPECT_THAT(summary(caller.send({.url = "/", .headers = {{"Token: secret", ""}}})),
              testing::AllOf(testing::StartsWith("check the header:"), Not(HasSubstr("secret"))));
  EXPECT_FAILS(caller.send({.url = "/", .headers = {{"", "a"}}}), std::errc::invalid_argument);
  EXPECT_FAILS(caller.send({.method = "GET / HTTP/1.1\r\n", .url = "/"}), std::errc::invalid_argument);
  EXPECT_FAILS(caller.send({.method = "CONNECT", .url = "/"}), std::errc::invalid_argument);
  EXPECT_EQ(server.connections(), 0);
}

VIRTUAL_TEST(Request, ItsHeadersReplaceTheClientsButCannotChangeTheFraming) {
  const auto server = FakeHttpBackend::start();
  const http::Client client(
      {.url = server.url(), .headers = {{"A", "1"}, {"B", "2"}, {"user-agent", "mine"}}});
  EXPECT_OK(client.send({.method = "POST",
                         .headers = {{"b", "3"},
                                     {"Host", "virtual.test"},
                                     {"Content-Length", "99"},
                                     {"Transfer-Encoding", "chunked"},
                                     {"Connection", "upgrade"},
                                     {"Accept-Encoding", "br"}},
                         .body = "abc"}));
  EXPECT_EQ(server.requests().at(0).headers, (mt::HttpFields{{"Host", "virtual.test"},
                                                             {"b", "3"},
                                                             {"Accept-Encoding", "br"},
                                                             {"A", "1"},
                                                             {"user-agent", "mine"},
                                                             {"Content-Length", "3"}}));
}

BOTH_CALLERS(VIRTUAL_TEST, Request, AUserInTheUrlBecomesBasicAuthentication) {
  const auto server = FakeHttpBackend::start();
  const Caller caller(has_base_url, fmt::format("http://Aladdin:open%20sesame@{}", server.address()));
  EXPECT_OK(caller.get("/"));
  EXPECT_EQ(server.requests().at(0).header("authorization"), "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==");
  EXPECT_EQ(server.requests().at(0).header("host"), server.address().to_string());
}

VIRTUAL_TEST(Request, ABadUrlIsExplainedAndNeverQuoted) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a.test/secret", "must begin with http://"},
      {"", "must begin with http://"},
      {"ftp://u:secret@a.test/", "must begin with http://"},
      {"http:///secret", "the host is missing"},
      {"http://u:secret@a.test:65536/", "the port is not"},
      {"http://a.test:0/?secret", "the port is not"},
      {"http://u:secret@x@a.test/", "escape a password"},
      {"http://bücher.test/secret", "punycode"},
      {"http://[::1/secret", "malformed"},
      {"http://127.1/secret", "neither a name nor an IP address"},
      {"http://a%0d%0a.test/secret", "neither a name nor an IP address"}};
  for (const auto& [url, cause] : cases) {
    const auto response = http::get(url);
    EXPECT_FAILS(response, Errc::bad_address) << url;
    EXPECT_THAT(summary(response), testing::AllOf(HasSubstr(cause), Not(HasSubstr("secret")))) << url;
  }
}

TEST(Request, BadOptionsAreRefused) {
  const auto flaw = [](http::ClientOptions options) {
    return outcome(http::Client().configure(std::move(options)));
  };
  EXPECT_THAT(flaw({.url = "a.test"}), HasSubstr("must begin with http://"));
  EXPECT_THAT(flaw({.url = "http://a.test/?key=1"}), HasSubstr("must have no query"));
  EXPECT_THAT(flaw({.headers = {{"A", "\n"}}}), HasSubstr("line break"));
  EXPECT_THAT(flaw({.timeout = -1s}), HasSubstr("timeout must not be negative"));
  EXPECT_THAT(flaw({.proxy = "socks5://a.test"}), HasSubstr("only http:// proxies"));
  EXPECT_THAT(flaw({.proxy = "p.test:1", .backend = {.addresses = {"a.test:1"}}}),
              HasSubstr("through a proxy"));
  EXPECT_THAT(flaw({.backend = {.max_in_flight = 0}}), HasSubstr("max_in_flight"));
  EXPECT_THAT(flaw({.backend = {.addresses = {"http://a.test"}}}), HasSubstr("not a URL"));
  EXPECT_THROW(http::Client({.url = "a.test"}), mt::BadResult);
}

BOTH_CALLERS(VIRTUAL_TEST, Request, ANameWhoseFirstAddressRefusesStillConnects) {
  const auto server = FakeHttpBackend::start();
  const std::string host = fmt::format("dual.test:{}", server.address().port());
  for ([[maybe_unused]] const int n : upto(10))
    ASSERT_EQ(summary(Caller(has_base_url, "http://" + host).send({.method = "POST", .url = "/"})), "200 ");
  EXPECT_EQ(server.requests().at(0).header("host"), host);
}

BOTH_CALLERS(VIRTUAL_TEST, Request, ReachesAnIpv6Address) {
  if (!has_ipv6_loopback()) GTEST_SKIP() << "no IPv6";
  std::string head;
  const RawServer server(
      [&](mt::Stream& stream) {
        head = read_head(stream);
        (void)stream.write_all("HTTP/1.1 204 No Content\r\n\r\n");
      },
      mt::Endpoint::parse("[::1]:0").value());
  EXPECT_EQ(summary(Caller(has_base_url, server.url()).get("/")), "204 ");
  EXPECT_THAT(head, HasSubstr("Host: [::1]:"));
}

BOTH_CALLERS(VIRTUAL_TEST, Request, AnErrorNamesItsStepAndWhetherItWasSent) {
  const auto failure = [&](const std::string& base) {
    const mt::Error error =
        Caller(has_base_url, base).send({.method = "POST", .url = "/?secret"}, 1s).error();
    EXPECT_THAT(error.message(), Not(HasSubstr("secret")));
    return fmt::format("{}, {}, {}", error.step(), error.code().message(), error.may_have_been_sent());
  };
  const ClosedPort closed;
  const DeafListener deaf;
  const auto server = FakeHttpBackend::start({{.step = mt::test::drop()}, {.step = mt::test::reset()}});
  EXPECT_EQ(failure("http://missing.test"), "resolve, Cannot resolve the name, false");
  EXPECT_EQ(failure(fmt::format("http://u:secret@{}", closed.address())),
            "connect, Connection refused, false");
  EXPECT_EQ(failure(fmt::format("http://{}", deaf.listener.local())), "connect, Deadline passed, false");
  EXPECT_EQ(failure(server.url()), "recv, Deadline passed, true");
  EXPECT_EQ(failure(server.url()), "recv, Connection reset by peer, true");
}

EVERY_WAY(VIRTUAL_TEST, Request, HasADeadlineEvenIfItIsGivenNone) {
  const auto server = FakeHttpBackend::start({}, [](const ReceivedRequest&) {
    return HttpReply{.body = std::string(100, 'x'), .step = mt::test::dribble(1s)};
  });
  const Caller caller(way, server.url());
  const auto time_to_fail = [&](mt::Deadline deadline) {
    const Stopwatch watch;
    EXPECT_FAILS(caller.get("/", deadline), Errc::timed_out);
    return watch.elapsed();
  };
  EXPECT_EQ(time_to_fail({}), 30s);
  EXPECT_EQ(time_to_fail(90s), 90s);
  const mt::DeadlineScope scope(2s);
  EXPECT_EQ(time_to_fail({}), 2s);
  EXPECT_FALSE(caller.get("/").error().may_have_been_sent());
}
