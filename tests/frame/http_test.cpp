#include <netinet/tcp.h>

#include <random>

#include "harness.h"

namespace {

using mt::HttpRequest;
using mt::HttpResponse;

HttpResponse summarise(const HttpRequest& request) {
  std::string text = request.method;
  for (const auto& [name, value] : request.params) text += fmt::format(" {}={}", name, value);
  if (const auto query = request.query("q")) text += " q=" + *query;
  if (const auto header = request.header("x-note")) text += fmt::format(" note={}", *header);
  return {.body = request.body.empty() ? text : text + ' ' + request.body};
}

HttpResponse stream_pieces(const HttpRequest& request) {
  return {.body = "a", .stream = [fails = request.query("fail").has_value()](HttpResponse::Writer write) {
            for (const char* piece : {"bc", "", "0123456789abcdef"}) write(piece).value();
            return fails ? mt::Error(Errc::not_found, "stream") : mt::Result<void>();
          }};
}

/// The query says what the response is to be.
HttpResponse made_to_order(const HttpRequest& request) {
  return {.status = std::stoi(request.query("status").value_or("200")),
          .headers = {{request.query("name").value_or("X-A"), request.query("value").value_or("b")}},
          .body = "made"};
}

class Site : public Script, public TestApp {
 public:
  explicit Site(Flags flags = {}) : TestApp(std::move(flags)) {
    const auto wait = [this](const HttpRequest& request) -> mt::Result<HttpResponse> {
      ++started;
      if (auto opened = gates.at(std::stoul(request.param("gate"))).wait(); !opened) return opened.error();
      return summarise(request);
    };
    serve_http(
        {{"GET", "/", summarise},
         {"GET", "/users/me", [](const HttpRequest&) { return HttpResponse{.body = "myself"}; }},
         {"GET", "/users/{id}", summarise},
         {"PUT", "/users/{id}", summarise},
         {"*", "/any/{rest...}", summarise},
         {"*", "/wait/{gate}", wait},
         {"GET", "/stream", stream_pieces},
         {"GET", "/made", made_to_order},
         {"GET", "/peer", [](const HttpRequest& it) { return HttpResponse{.body = it.peer.to_string()}; }},
         {"GET", "/throw", [](const HttpRequest& it) { return HttpResponse{.body = it.param("secret")}; }}});
    launch();
  }
};

std::string request_for(std::string_view line, std::string_view headers = {}, std::string_view body = {}) {
  return fmt::format("{} HTTP/1.1\r\nHost: test\r\n{}\r\n{}", line, headers, body);
}

std::string without_headers(std::string text, std::initializer_list<const char*> starts) {
  for (const char* header : starts) {
    for (std::size_t at = text.find(header); at != std::string::npos; at = text.find(header, at)) {
      text.erase(at, text.find('\n', at) + 1 - at);
    }
  }
  return text;
}

/// Leaves out what varies: the date, and whether a half-close was seen before the last response was made.
std::string steady(std::string text) {
  return without_headers(std::move(text), {"Date: ", "Connection: close"});
}

std::string plain(std::string_view status, std::string_view body) {
  return fmt::format("HTTP/1.1 {}\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\n\r\n{}",
                     status, body.size(), body);
}
std::string fine(std::string_view body) { return plain("200 OK", body); }
std::string refusal(std::string_view status) { return plain(status, fmt::format("{}\n", status)); }

std::string fetch(const Site& site, std::string_view line, std::string_view headers = {},
                  std::string_view body = {}) {
  return steady(Client(site).finish(request_for(line, headers, body)));
}

/// Sends `bytes` in pieces, each of which the server has read before the next is sent.
std::string send_in_pieces(const Site& site, std::string_view bytes, mt::FunctionRef<std::size_t()> size) {
  Client client(site);
  Client pacer(site);
  const mt::Deadline end = 60s;
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, size());
    (void)client.stream.write_all(piece);
    bytes.remove_prefix(piece.size());
    pacer.send(request_for("HEAD /"));
    while (pacer.line().find(' ') != std::string::npos && !end.passed()) {
    }
  }
  return steady(client.finish());
}

constexpr const char* chunked = "Transfer-Encoding: chunked\r\n";

}  // namespace

REAL_TEST(Http, TheFirstMatchingRouteGetsDecodedParamsQueryAndHeaders) {
  const Site site;
  EXPECT_EQ(fetch(site, "GET /"), fine("GET"));
  EXPECT_EQ(fetch(site, "GET /users/me"), fine("myself"));
  EXPECT_EQ(fetch(site, "GET /users/a%2Fb+c?x&q=1+%262&q=3", "X-NOTE:  hi \r\n"),
            fine("GET id=a/b+c q=1 &2 note=hi"));
  EXPECT_EQ(fetch(site, "GET /?q=100%"), fine("GET q=100%"));
  EXPECT_EQ(fetch(site, "PUT /users/7", "Content-Length: 2\r\n", "hi"), fine("PUT id=7 hi"));
  EXPECT_EQ(fetch(site, "BREW /any/a/b%20c"), fine("BREW rest=a/b c"));
  EXPECT_EQ(fetch(site, "GET http://test/users/7"), fine("GET id=7"));
  Client client(site);
  const std::string own = client.stream.local().to_string();
  EXPECT_EQ(steady(client.finish(request_for("GET /peer"))), fine(own));
}

REAL_TEST(Http, NoRouteGives404Or405) {
  const Site site;
  for (const char* line : {"GET /none", "GET /users", "GET /users/", "GET /users/7/more", "OPTIONS *"}) {
    EXPECT_EQ(fetch(site, line), refusal("404 Not Found")) << line;
  }
  EXPECT_THAT(fetch(site, "POST /users/7"),
              StartsWith("HTTP/1.1 405 Method Not Allowed\r\nAllow: GET, HEAD, PUT\r\n"));
}

TEST(Http, AMalformedRouteThrows) {
  for (const char* path : {"", "users", "/a?b", "/{}", "/a{b}", "/{rest...}/more", "/{...}"}) {
    EXPECT_THROW(mt::App().serve_http({{"GET", path, summarise}}), std::invalid_argument) << path;
  }
}

REAL_TEST(Http, HeadAndBodilessStatusesSendNoBody) {
  const Site site;
  EXPECT_EQ(fetch(site, "HEAD /") + "HEAD", fine("HEAD"));
  EXPECT_THAT(fetch(site, "HEAD /stream"), EndsWith("Transfer-Encoding: chunked\r\n\r\n"));
  EXPECT_EQ(fetch(site, "GET /made?status=204"), "HTTP/1.1 204 No Content\r\nX-A: b\r\n\r\n");
  EXPECT_THAT(fetch(site, "HEAD /", "Expect: magic\r\n"), EndsWith("\r\n\r\n"));
}

REAL_TEST(Http, AConnectionIsKeptUntilOneSideSaysClose) {
  const Site site;
  for (const std::string& last :
       {request_for("GET /made", "Connection: close\r\n"),
        request_for("GET /made?name=connection&value=Close"), std::string("GET /made HTTP/1.0\r\n\r\n")}) {
    Client client(site);
    client.send(request_for("GET /") + "GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n" + last +
                request_for("GET /users/me"));
    EXPECT_THAT(client.rest(), ContainsRegex("Date: [A-Z][a-z]{2}, [0-9]{2} [A-Z][a-z]{2} [0-9 :]+ GMT\r\n.*"
                                             "3\r\n\r\nGET.*Connection: keep-alive\r\n\r\nGET.*"
                                             "Connection: close\r\n\r\nmade$"));
  }
}

REAL_TEST(Http, AChunkedRequestIsJoinedAndItsTrailersAreNotHeaders) {
  const Site site;
  EXPECT_EQ(fetch(site, "POST /any/", chunked, "2;x=y\r\nab\r\n1\r\nc\r\n0\r\nX-Note: late\r\n\r\n"),
            fine("POST rest= abc"));
}

REAL_TEST(Http, AStreamedBodyIsChunkedAndLeftUnfinishedOnFailure) {
  const Site site;
  const std::string pieces = "chunked\r\n\r\n1\r\na\r\n2\r\nbc\r\n10\r\n0123456789abcdef\r\n";
  EXPECT_THAT(steady(Client(site).finish(request_for("GET /stream") + request_for("GET /"))),
              EndsWith(pieces + "0\r\n\r\n" + fine("GET")));
  EXPECT_THAT(Client(site).finish(request_for("GET /stream?fail") + request_for("GET /")), EndsWith(pieces));
  Client old(site);
  old.send("GET /stream HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  EXPECT_THAT(old.rest(), EndsWith("Connection: close\r\n\r\nabc0123456789abcdef"));
}

REAL_TEST(Http, ExpectIsAnsweredBeforeTheBody) {
  const Site site;
  Client client(site);
  client.send(request_for("PUT /users/7", "Expect: 100-Continue\r\nContent-Length: 2\r\n"));
  EXPECT_EQ(client.line(), "HTTP/1.1 100 Continue\r");
  EXPECT_EQ(steady(client.finish("hi")), "\r\n" + fine("PUT id=7 hi"));
}

REAL_TEST(Http, PipelinedGetsRunTogetherAndAPostRunsAlone) {
  Site site;
  Client client(site);
  client.send(repeated(request_for("GET /wait/0"), 2) + request_for("POST /wait/1") +
              request_for("GET /wait/0"));
  ASSERT_TRUE(site.has_started(2));
  EXPECT_EQ(fetch(site, "GET /"), fine("GET"));
  EXPECT_EQ(site.started, 2);
  site.gates[0].set();
  ASSERT_TRUE(site.has_started(3));
  EXPECT_EQ(fetch(site, "GET /"), fine("GET"));
  EXPECT_EQ(site.started, 3);
  site.gates[1].set();
  EXPECT_EQ(steady(client.finish()),
            repeated(fine("GET gate=0"), 2) + fine("POST gate=1") + fine("GET gate=0"));
}

REAL_TEST(Http, AnEndlessChunkExtensionIsRefused) {
  const Site site({"--limits.frame", "100"});
  Client client(site);
  client.send(request_for("POST /", chunked, "1;" + std::string(40'000, 'a')));
  // Newer versions of Beast have a limit of their own, which comes first and calls it malformed.
  EXPECT_THAT(client.rest(), ContainsRegex("^HTTP/1.1 (413 |400 .*chunk extension)"));
}

REAL_TEST(Http, EachMalformedOrOversizedRequestGetsItsStatusAndEndsTheConnection) {
  const Site site({"--limits.frame", "100"});
  const std::string huge(40'000, 'a');
  const std::vector<std::pair<int, std::string>> cases{
      {400, "nonsense\r\n\r\n"},
      {400, "\x16\x03\x01\x02"},
      {400, "GET / HTTP/1.1\nHost: test\n\n"},
      {400, "GET /a b HTTP/1.1\r\nHost: test\r\n\r\n"},
      {400, "GET / HTTP/2.0\r\nHost: test\r\n\r\n"},
      {400, "GET / HTTP/1.1\r\n\r\n"},
      {400, request_for("GET /", "Host: another\r\n")},
      {400, request_for("GET /", "No colon\r\n")},
      {400, request_for("GET /", "Name : value\r\n")},
      {400, request_for("GET /", "Name: a\rb\r\n")},
      {400, request_for("GET /", "Name: a\r\n " + huge.substr(0, 5000) + "\r\n")},
      {400, request_for("POST /", "Content-Length: -1\r\n")},
      {400, request_for("POST /", "Content-Length: 1x\r\n")},
      {400, request_for("POST /", "Content-Length: 18446744073709551617\r\n", "a")},
      {400, request_for("POST /", "Content-Length: 1\r\nContent-Length: 2\r\n", "ab")},
      {400, request_for("POST /", "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n", "0\r\n\r\n")},
      {400, request_for("POST /", "Transfer-Encoding: chunked\r\nContent-Length: 5\r\n", "0\r\n\r\n")},
      {400, request_for("POST /", "Transfer-Encoding: gzip\r\n")},
      {400, "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"},
      {400, request_for("POST /", chunked, "z\r\n")},
      {400, request_for("POST /", chunked, "1\r\nabc\r\n0\r\n\r\n")},
      {400, request_for("POST /", chunked, "10000000000000001\r\na\r\n0\r\n\r\n")},
      {400, request_for("POST /", chunked, "1;a=\"x\ny\"\r\na\r\n0\r\n\r\n")},
      {413, request_for("POST /", "Content-Length: 101\r\n")},
      {413, request_for("POST /", "Expect: 100-continue\r\nContent-Length: 101\r\n")},
      {413, request_for("POST /", chunked, repeated("a\r\n0123456789\r\n", 11))},
      {414, request_for("GET /" + huge)},
      {417, request_for("GET /", "Expect: magic\r\n")},
      {431, request_for("GET /", "Name: " + huge + "\r\n")},
      {431, request_for("GET /", repeated("Name: value\r\n", 3000))},
      {431, request_for("GET /" + huge.substr(0, 5000), "Name: " + huge + "\r\n")},
      {501, request_for("POST /", "Transfer-Encoding: gzip, chunked\r\n", "0\r\n\r\n")}};
  for (const auto& [status, bytes] : cases) {
    SCOPED_TRACE(fmt::format("{:?}", bytes.substr(0, 120)));
    Client client(site);
    client.send(request_for("GET /") + bytes + request_for("GET /users/me"));
    const std::string responses = client.rest();
    EXPECT_THAT(steady(responses), StartsWith(fmt::format("{}HTTP/1.1 {} ", fine("GET"), status)));
    EXPECT_THAT(responses, HasSubstr("Connection: close"));
    EXPECT_THAT(responses, Not(HasSubstr("myself")));
  }
  EXPECT_THAT(fetch(site, "GET /%zz"), StartsWith("HTTP/1.1 400 "));
  EXPECT_THAT(fetch(site, "PUT /users/7", "Content-Length: 100\r\n", huge.substr(0, 100)),
              StartsWith("HTTP/1.1 200 "));
}

REAL_TEST(Http, AnUnfinishedRequestGets400AtItsEndAnd408AtTheReadTimeout) {
  const Site site({"--timeouts.read", "500ms"});
  EXPECT_THAT(fetch(site, "PUT /users/7", "Content-Length: 5\r\n", "ab"), StartsWith("HTTP/1.1 400 "));
  Client client(site);
  client.send("GET / HT");
  EXPECT_EQ(steady(client.rest()), refusal("408 Request Timeout"));
}

REAL_TEST(Http, AHandlerCannotSplitOrMisframeAResponse) {
  const Site site;
  for (const char* query : {"value=a%0D%0AEvil:+1", "value=a%0AEvil:+1", "value=a%00", "name=Evil:+1%0D%0AX",
                            "name=", "status=101", "status=1000"}) {
    EXPECT_EQ(fetch(site, fmt::format("GET /made?{}", query)), refusal("500 Internal Server Error")) << query;
  }
  EXPECT_EQ(fetch(site, "GET /made?name=content-length&value=1"), fine("made"));
  EXPECT_EQ(fetch(site, "GET /made?name=Transfer-Encoding&value=chunked"), fine("made"));
  EXPECT_EQ(fetch(site, "GET /made?name=Content-Type&value=a/b"),
            "HTTP/1.1 200 OK\r\nContent-Type: a/b\r\nContent-Length: 4\r\n\r\nmade");
}

REAL_TEST(Http, FailuresGive500And503And504AndKeepTheConnection) {
  const Site site({"--timeouts.request", "1s", "--limits.requests", "2"});
  EXPECT_EQ(steady(Client(site).finish(request_for("GET /throw") + request_for("GET /"))),
            refusal("500 Internal Server Error") + fine("GET"));
  EXPECT_EQ(steady(Client(site).finish(repeated(request_for("GET /wait/0"), 3))),
            repeated(refusal("504 Gateway Timeout"), 2) + refusal("503 Service Unavailable"));
}

REAL_TEST(Http, TheLastResponseAtAStopSaysClose) {
  Site site;
  Client idle(site);
  Client busy(site);
  busy.send(request_for("GET /wait/0"));
  ASSERT_TRUE(site.has_started(1));
  auto stopping = start([&] { site.stop(); });
  EXPECT_EQ(idle.rest(), "");
  site.gates[0].set();
  EXPECT_THAT(busy.rest(), EndsWith("Connection: close\r\n\r\nGET gate=0"));
  (void)stopping.join();
}

REAL_TEST(Http, ASilentClientIsAcceptedAtOnceAgainAfterARushOfShortConnections) {
  Site site;
  for (const mt::Deadline rush = 300ms; !rush.passed();) {
    Client client(site);
    client.send(request_for("GET /users/7", "Connection: close\r\n"));
    ASSERT_THAT(client.rest(), StartsWith("HTTP/1.1 200"));
  }
  const auto defers = [&] {
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
      int seconds = 0;
      socklen_t size = sizeof seconds;
      ::getsockopt(std::stoi(entry.path().filename()), IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, &size);
      if (seconds != 0) return true;
    }
    return false;
  };
  ASSERT_TRUE(eventually([&] { return !defers(); }));
  Client idle(site);
  ASSERT_TRUE(eventually([&] { return site.stats().at(0).connections == 1; }));
  site.stop();
  EXPECT_EQ(idle.rest(), "");
}

REAL_TEST(Http, AStopWaitsForTheBodyOfARequestThatWasToldToContinue) {
  Site site;
  Client idle(site);
  Client client(site);
  client.send(request_for("PUT /users/7", "Expect: 100-continue\r\nContent-Length: 2\r\n"));
  EXPECT_EQ(client.line(), "HTTP/1.1 100 Continue\r");
  auto stopping = start([&] { site.stop(); });
  EXPECT_EQ(idle.rest(), "");
  client.send("hi" + request_for("GET /"));
  EXPECT_THAT(client.rest(), EndsWith("Connection: close\r\n\r\nPUT id=7 hi"));
  (void)stopping.join();
}

REAL_TEST(Http, AnEmptyChunkedBodyMayComeByteByByte) {
  const Site site;
  EXPECT_EQ(
      send_in_pieces(site, request_for("POST /any/", chunked, "0\r\n\r\n"), [] { return std::size_t{1}; }),
      fine("POST rest="));
}

REAL_TEST(Http, AnySplitOfTheBytesGivesTheSameResponses) {
  const Site site;
  const std::array good{
      request_for("GET /users/7?q=x", "X-Note: a\r\nEmpty:\r\n"),
      "\r\n" + request_for("HEAD /"),
      request_for("GET /stream"),
      std::string("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"),
      request_for("PUT /users/7", "Content-Length: 6\r\n", "\r\n\r\nab"),
      request_for("PUT /users/7", "Expect: 100-continue\r\nContent-Length: 1\r\n", "a"),
      request_for("POST /any/", chunked, "0\r\n\r\n"),
      request_for("POST /any/", chunked, "3;a=b\r\n\r\na\r\nA\r\n0123456789\r\n0\r\nT: v\r\n\r\n")};
  const std::array last{std::string(), request_for("GET /", "No colon\r\n"),
                        request_for("POST /any/", chunked, "1\r\nab\r\n"),
                        std::string("GET /users/7 HTTP/1.1\nHost: test\n\n")};
  for (unsigned seed = 1; seed <= 24; ++seed) {
    std::minstd_rand random(seed);
    std::string bytes;
    for (int count = 0; count < 4; ++count) bytes += good.at(random() % good.size());
    bytes += last.at(random() % last.size());
    const std::size_t largest = std::array<std::size_t, 3>{1, 5, 60}.at(seed % 3);
    EXPECT_EQ(send_in_pieces(site, bytes, [&] { return 1 + random() % largest; }),
              steady(Client(site).finish(bytes)))
        << "seed " << seed;
  }
}
