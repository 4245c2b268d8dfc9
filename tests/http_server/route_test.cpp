// Finding a route, and its options.

#include <sync_frame/internal/http/router.h>

#include <random>

#include "wire.h"

namespace {

HttpResponse nap(const HttpRequest& request) {
  take(std::stoi(request.query("s").value()) * 1s);
  return {.body = "rested"};
}

std::vector<std::string> segments_of(std::string_view path) {
  std::vector<std::string> segments(1);
  for (const char letter : path.substr(1))
    letter == '/' ? (void)segments.emplace_back() : segments.back().push_back(letter);
  return segments;
}

/// The plain rule, one route at a time.
bool matches_plainly(std::string_view pattern, std::string_view path) {
  const std::vector<std::string> parts = segments_of(pattern);
  const std::vector<std::string> segments = segments_of(path);
  for (std::size_t at = 0; at < std::min(parts.size(), segments.size()); ++at) {
    if (parts[at] == "{r...}") return true;
    if (parts[at] == "{p}" ? segments[at].empty()
                           : parts[at] != mt::detail::http::percent_decode(segments[at]))
      return false;
  }
  return parts.size() == segments.size();
}

}  // namespace

TEST(Router, TheTreeFindsTheFirstRouteThatMatches) {
  for (unsigned seed = 1; seed <= 40; ++seed) {
    std::minstd_rand random(seed);
    const auto any_path = [&](const std::vector<const char*>& parts) {
      std::string path;
      for (auto depth = 1 + (random() % 3); depth != 0; --depth)
        path += fmt::format("/{}", parts[random() % parts.size()]);
      return path;
    };
    Routes routes;
    while (routes.size() < 12) {
      routes.push_back({random() % 2 == 0 ? "GET" : "PUT",
                        any_path({"a", "b", "", "{p}"}) + (random() % 5 == 0 ? "/{r...}" : ""), echo_body});
    }
    const mt::detail::frame::Router router(routes);
    for (int count = 0; count < 50; ++count) {
      HttpRequest request{.method = "GET", .target = any_path({"a", "b", "c", "", "%61", "a%2Fb"})};
      mt::detail::frame::Match match;
      router.find(request, match);
      const auto first = std::ranges::find_if(routes, [&](const mt::HttpRoute& route) {
        return route.method == "GET" && matches_plainly(route.path, request.target);
      });
      EXPECT_EQ(match.index, first - routes.begin()) << seed << ' ' << request.target;
    }
  }
}

TEST(Router, ALongPathIsCutNoDeeperThanTheRoutesGo) {
  std::string path;
  while (path.size() < 30 * kib) path += "/%61";
  const mt::detail::frame::Path cut(path, 4);
  EXPECT_EQ(cut.size(), 4);
  EXPECT_EQ(cut.from(1).size(), (path.size() / 2) - 3);

  Routes routes;
  while (routes.size() < 1000)
    routes.push_back({"GET", fmt::format("/a/{}/{{id}}", routes.size()), echo_body});
  routes.push_back({"GET", "/a/{rest...}", echo_body});
  HttpRequest request{.method = "GET", .target = path};
  mt::detail::frame::Match match;
  mt::detail::frame::Router(routes).find(request, match);
  EXPECT_EQ(match.index, 1000);
  EXPECT_EQ(request.param("rest"), cut.from(1));
}

HTTP_TEST(Route, AParamMayHaveAnEncodedSlashOrNul) {
  const auto tell = [](const HttpRequest& it) {
    return HttpResponse{.body = fmt::format("{} {}", it.route, it.param("name"))};
  };
  const Server server = site_with({{"GET", "/files/{name}", tell}});
  EXPECT_EQ(Wire(server).ask("GET /files/..%2fa%00").body, std::string("/files/{name} ../a\0", 19));
}

HTTP_TEST(Route, ItsTimeoutMayBeShorterOrLongerThanTheServers) {
  const Server server = site_with({{"GET", "/short", nap, {.timeout = 2s}},
                                   {"GET", "/usual", nap},
                                   {"GET", "/long", nap, {.timeout = 60s}},
                                   {"GET", "/none", nap, {.timeout = mt::Duration::max()}}});
  Wire wire(server);
  for (const auto& [path, limit] : {std::pair("/short", 2), {"/usual", 10}, {"/long", 60}}) {
    EXPECT_EQ(wire.ask(fmt::format("GET {}?s={}", path, limit - 1)).status, 200) << path;
    EXPECT_EQ(wire.ask(fmt::format("GET {}?s={}", path, limit + 1)).status, 504) << path;
  }
  EXPECT_EQ(wire.ask("GET /none?s=100").status, 200);
}

HTTP_TEST(Route, ItsBodyLimitMayBeLowerOrHigherThanTheServers) {
  const Server server = site_with({{"PUT", "/low", echo_body, {.max_body = 3}},
                                   {"PUT", "/usual", echo_body},
                                   {"PUT", "/high", echo_body, {.max_body = 100}}},
                                  {}, {"--limits.frame", "10"});
  for (const auto& [line, limit] : {std::pair("PUT /low", 3U), {"PUT /usual", 10U}, {"PUT /high", 100U}}) {
    EXPECT_EQ(Wire(server).ask(line, {}, std::string(limit, 'x')).status, 200) << line;
    EXPECT_THAT(Wire(server).ask(line, {}, std::string(limit + 1, 'x')).body,
                HasSubstr(fmt::format("the limit is {} bytes", limit)));
  }
}

HTTP_TEST(Route, PastItsConcurrencyItAloneIsShed) {
  const Server server = site_with({{"GET", "/two", nap, {.max_in_flight = 2}}, {"GET", "/any", nap}});
  for (int round = 0; round < 2; ++round) {
    const auto replies = mt::exec_all_task(upto(10), [&](int client) {
      return Wire(server).ask(client < 5 ? "GET /two?s=1" : "GET /any?s=1").status;
    });
    EXPECT_EQ(std::ranges::count_if(replies, [](const auto& status) { return *status == 503; }), 3);
  }
}

TEST(Route, OptionsThatAllowNothingThrow) {
  EXPECT_THROW(mt::App().serve_http({{"GET", "/", nap, {.timeout = 0s}}}), std::invalid_argument);
  EXPECT_THROW(mt::App().serve_http({{"GET", "/", nap, {.max_in_flight = 0}}}), std::invalid_argument);
}

HTTP_TEST(Route, ItsHandlerIsCancelledWhenItsClientLeavesOnlyIfItAsks) {
  std::vector<std::string> ends;
  const auto work = [&](const HttpRequest&) {
    const auto [slept] = mt::exec_all_task([] { return mt::sleep(5s); });
    slept.value();
    return HttpResponse();
  };
  const auto note = mt::http::observe([&](const HttpRequest& request, const mt::http::Outcome& outcome) {
    ends.push_back(fmt::format("{} {} {}", request.route, outcome.status, outcome.duration / 1s));
  });
  const Server server =
      site_with({{"*", "/cancels", work, {.cancel_on_disconnect = true}}, {"*", "/stays", work}}, {note});
  for (const char* line : {"GET /cancels", "POST /cancels", "GET /stays"}) {
    Wire wire(server);
    wire.send(head_of(line));
    take(1s);
    wire.stream.close();
    take(10s);
  }
  EXPECT_THAT(ends, testing::ElementsAre("/cancels 499 1", "/cancels 499 1", "/stays 200 5"));
  EXPECT_EQ(server.app().stats()[0].failed, 0);
  EXPECT_EQ(Wire(server).ask("GET /cancels").status, 200);
}

HTTP_TEST(Protocol, HeadMayStateALengthAnd205HasNoBody) {
  const auto sized = [](const HttpRequest& it) {
    return HttpResponse{.headers = {{"Content-Length", it.param("size")}}};
  };
  const auto reset = [](const HttpRequest&) { return HttpResponse{.status = 205, .body = "no"}; };
  const Server server = site_with({{"GET", "/reset", reset}, {"GET", "/{size}", sized}});
  Wire wire(server);
  wire.send(head_of("HEAD /1000") + head_of("HEAD /12x"));
  EXPECT_EQ(wire.head(1s, true).header("Content-Length"), "1000");
  EXPECT_EQ(wire.head(1s, true).header("Content-Length"), "0");
  EXPECT_EQ(wire.ask("GET /1000").header("Content-Length"), "0");
  EXPECT_EQ(wire.ask("GET /reset").header("Content-Length"), "0");
  EXPECT_EQ(wire.ask("GET /1").status, 200);
}

HTTP_TEST(Protocol, AWholeUrlOverridesTheHostAndABadHostIsRefused) {
  const auto tell = [](const HttpRequest& it) {
    return HttpResponse{.body = std::string(it.header("Host").value())};
  };
  const Server server = site_with({{"GET", "/x", tell}});
  const auto ask = [&](const char* target, const char* host) {
    Wire wire(server);
    wire.send(fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\n\r\n", target, host));
    const Reply reply = wire.reply();
    return reply.status == 200 ? reply.body : std::to_string(reply.status);
  };
  EXPECT_EQ(ask("http://a/x", "b"), "a");
  EXPECT_EQ(ask("/x?u=http://a/", "[::1]:80"), "[::1]:80");
  EXPECT_EQ(ask("/x", "a b/c@d"), "400");
  EXPECT_EQ(ask("http://user@a/x", "a"), "400");
}
