#include "http_peers.h"

BOTH_CALLERS(VIRTUAL_TEST, Redirect, ResolvesEachFormOfLocation) {
  const std::vector<std::pair<std::string, std::string>> cases{{"/x", "/x"},
                                                               {"c", "/a/c"},
                                                               {"../../../c?d#e", "/c?d"},
                                                               {"?z", "/a/b?z"},
                                                               {"/s p/é|", "/s%20p/%C3%A9%7C"},
                                                               {"./", "/a/"}};
  for (const auto& [location, target] : cases) {
    const auto server = FakeHttpBackend::start({redirect(302, location)}, echo_target);
    const http::Response response = Caller(has_base_url, server.url()).get("/a/b?q").value();
    EXPECT_EQ(response.body, target);
    EXPECT_EQ(response.redirected_to, server.url(target));
    EXPECT_EQ(server.connections(), 1);
  }
}

EVERY_WAY(VIRTUAL_TEST, Redirect, KeepsOrDropsTheBodyByItsStatus) {
  const std::vector<std::tuple<int, std::string, std::string>> cases{
      {301, "POST", "GET "},      {302, "POST", "GET "},      {302, "PUT", "PUT data"},  {303, "PUT", "GET "},
      {303, "HEAD", "HEAD data"}, {307, "POST", "POST data"}, {308, "POST", "POST data"}};
  for (const auto& [status, method, expected] : cases) {
    const auto server = FakeHttpBackend::start({redirect(status, "/next")});
    EXPECT_OK(
        Caller(way, server.url())
            .send({.method = method, .url = "/", .headers = {{"Content-Type", "a/b"}}, .body = "data"}));
    const ReceivedRequest& second = server.requests().at(1);
    EXPECT_EQ(second.method + ' ' + second.body, expected) << status;
    EXPECT_EQ(second.header("content-type").has_value(), !second.body.empty());
  }
}

BOTH_CALLERS(VIRTUAL_TEST, Redirect, LeavesCredentialsBehindOnAnotherOrigin) {
  std::string home;
  const auto other = FakeHttpBackend::start({}, [&](const ReceivedRequest&) { return redirect(302, home); });
  const auto own = FakeHttpBackend::start({redirect(302, "/same"), redirect(302, other.url().substr(5))});
  home = own.url("/back");
  const Caller caller(has_base_url, fmt::format("http://user:secret@{}", own.address()),
                      {.headers = {{"X-Api-Key", "secret"}}});
  EXPECT_OK(
      caller.send({.url = "/", .headers = {{"Cookie", "secret"}, {"Host", "own.test"}, {"Accept", "a/b"}}}));
  ASSERT_THAT(own.requests(), SizeIs(3));
  EXPECT_EQ(own.requests()[1].headers, own.requests()[0].headers);
  EXPECT_EQ(other.requests().at(0).headers, (mt::HttpFields{{"Host", other.address().to_string()},
                                                            {"Accept", "a/b"},
                                                            {"User-Agent", "micro_thread"},
                                                            {"Accept-Encoding", "gzip"}}));
  EXPECT_THAT(own.requests()[2].headers, SizeIs(4));  // The other origin chose this request.
}

EVERY_WAY(VIRTUAL_TEST, Redirect, ALoopIsAnError) {
  const auto server =
      FakeHttpBackend::start({}, [](const ReceivedRequest&) { return redirect(302, "/?secret"); });
  const auto response = Caller(way, server.url()).get("/");
  EXPECT_THAT(summary(response), testing::AllOf(HasSubstr("too many redirects"), HasSubstr("(limit 10)"),
                                                HasSubstr("may have been sent"), Not(HasSubstr("secret"))));
  EXPECT_THAT(server.requests(), SizeIs(11));
}

VIRTUAL_TEST(Redirect, OneThatCannotOrMayNotBeFollowedIsTheResponse) {
  const auto server = FakeHttpBackend::start(
      {redirect(302, "/"), {.status = 302}, redirect(300, "/"), redirect(307, "/"), redirect(303, "/")});
  const http::Request streamed{
      .method = "POST", .url = server.url(), .stream = [](Writer write) { return write("a"); }};
  EXPECT_EQ(summary(http::Client({.max_redirects = 0}).get(server.url())), "302 moved");
  EXPECT_EQ(summary(http::get(server.url())), "302 ");
  EXPECT_EQ(summary(http::get(server.url())), "300 moved");
  EXPECT_EQ(summary(http::send(streamed)), "307 moved");
  EXPECT_EQ(summary(http::send(streamed)), "200 ");
}

VIRTUAL_TEST(Redirect, ABadLocationIsAnError) {
  for (const char* location :
       {"file:///etc/passwd", "mailto:secret@a.test", "http://[secret", "http://a.test:99999/"}) {
    const auto server = FakeHttpBackend::start({redirect(302, location)});
    EXPECT_THAT(summary(http::get(server.url())),
                testing::AllOf(testing::StartsWith("follow a redirect from"), Not(HasSubstr("secret"))));
  }
}

VIRTUAL_TEST(Redirect, OneDeadlineSpansTheChainAndNoneWaitsForItsBody) {
  const auto server = FakeHttpBackend::start({}, [](const ReceivedRequest&) {
    return HttpReply{.raw = "HTTP/1.1 302 \r\nLocation: /\r\nContent-Length: 9\r\n\r\n",
                     .step = mt::test::delay(400ms)};
  });
  EXPECT_FAILS(http::get(server.url(), 1s), Errc::timed_out);
  EXPECT_THAT(server.requests(), SizeIs(3));
}

VIRTUAL_TEST(Redirect, StaysInAGroupThatHasNoUrl) {
  const auto server = FakeHttpBackend::start({redirect(302, "/next")}, echo_target);
  const http::Client client({.backend = {.addresses = {server.address().to_string()}}});
  EXPECT_EQ(read_all(client.open({.url = "/"}).value().body).value(), "/next");
  EXPECT_EQ(client.stats().calls, 2);
}

VIRTUAL_TEST(Redirect, IsFollowedAcrossALookupOrAReload) {
  for (const bool reloads : {false, true}) {
    HttpReply slow = redirect(302, "/next");
    slow.step = mt::test::delay(1s);
    const auto server = FakeHttpBackend::start({slow}, echo_target);
    const http::ClientOptions options{.backend = {.resolver = [&] { return std::vector{server.address()}; },
                                                  .resolve_every = reloads ? 10s : 100ms}};
    http::Client client(options);
    auto call = start([&] { return client.get("/"); });
    mt::sleep(500ms);
    if (reloads) client.configure(options).value();
    EXPECT_EQ(summary(call.join()), "200 /next");
  }
}
