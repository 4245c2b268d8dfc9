// What the client makes of the bytes that come back.

#include <micro_thread/http/internal/plain_head.h>
#include <micro_thread/http/internal/response_decoder.h>

#include "http_peers.h"

namespace {

HttpReply raw(std::string bytes, bool close = false) { return {.raw = std::move(bytes), .close = close}; }
HttpReply gzip_reply(std::string bytes) {
  return {.headers = {{"Content-Encoding", "gzip"}}, .body = std::move(bytes)};
}

/// The outcome, which must be the same if the reply comes a byte at a time.
std::string outcome_of(HttpReply reply, const http::Request& request = {.url = "/"}) {
  HttpReply slow = reply;
  slow.step.dribble = 1us;
  const auto server = FakeHttpBackend::start({std::move(reply), std::move(slow)});
  const Caller caller(false, server.url());
  std::string whole = summary(caller.send(request));
  EXPECT_EQ(summary(caller.send(request)), whole);
  return whole;
}

}  // namespace

VIRTUAL_TEST(Response, EveryFramingGivesItsBody) {
  EXPECT_EQ(outcome_of({.status = 404, .body = "gone"}), "404 gone");
  EXPECT_EQ(outcome_of(raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                           "2;a=b\r\nhe\r\n3\r\nllo\r\n0\r\nTrailer: x\r\n\r\n")),
            "200 hello");
  EXPECT_EQ(outcome_of(raw("HTTP/1.0 200 OK\r\n\r\nto the end", true)), "200 to the end");
  EXPECT_EQ(outcome_of(raw("HTTP/1.1 299 \r\nContent-Length: 2\r\n\r\nok")), "299 ok");
  EXPECT_EQ(outcome_of(raw("HTTP/1.1 200\r\nContent-Length: 2\r\n\r\nok")), "200 ok");
}

BOTH_CALLERS(VIRTUAL_TEST, Response, OneWithNoBodyEndsAtItsHead) {
  const mt::HttpFields length{{"Content-Length", "1000"}};
  const auto server = FakeHttpBackend::start(
      {{.headers = length},
       {.headers = {{"Transfer-Encoding", "chunked"}}},
       {.status = 204, .headers = length},
       {.status = 304, .headers = length},
       raw("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
           "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nfinal")});
  const Caller caller(has_base_url, server.url(), {.max_response = 10});
  const Stopwatch watch;
  EXPECT_EQ(caller.send({.method = "HEAD", .url = "/"}).value().header("content-length"), "1000");
  EXPECT_EQ(summary(caller.send({.method = "HEAD", .url = "/"})), "200 ");
  EXPECT_EQ(summary(caller.get("/")), "204 ");
  EXPECT_EQ(summary(caller.get("/")), "304 ");
  const http::Response last = caller.get("/").value();
  EXPECT_EQ(last.body, "final");
  EXPECT_EQ(last.header("link"), std::nullopt);
  EXPECT_EQ(watch.elapsed(), 0s);
  EXPECT_EQ(server.connections(), 1);
}

VIRTUAL_TEST(Response, AMalformedOneIsAnErrorThatNamesTheCause) {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"SSH-2.0-OpenSSH\r\n\r\n", "bad version"},
      {"\x15\x03\x03", "this is not HTTP"},
      {"HTTP/1.1 200 OK\n\n", "CR LF"},
      {"HTTP/1.1 099 Low\r\n\r\n", "less than 100"},
      {"HTTP/1.1 101 Switching Protocols\r\n\r\n", "switched protocols"},
      {ok + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", "Content-Length"},
      {ok + "Content-Length: -1\r\n\r\n", "Content-Length"},
      {ok + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "Transfer-Encoding"},
      {ok + "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", "only transfer coding"},
      {ok + "Transfer-Encoding: chunked\r\n\r\nxyz\r\n", "bad chunk"},
      {ok + "Content-Le", "before the end of the response's head"},
      {ok + "Content-Length: 5\r\n\r\nab", "in the middle of the response's body"},
      {ok + "Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n", "in the middle of the response's body"},
      {"", "with no response"}};
  for (const auto& [bytes, cause] : cases) {
    EXPECT_THAT(outcome_of(raw(bytes, true)),
                testing::AllOf(HasSubstr(cause), HasSubstr("may have been sent")))
        << bytes;
  }
}

VIRTUAL_TEST(Response, ItsHeadIsBounded) {
  using mt::detail::http::ResponseDecoder;
  std::string interim;
  for ([[maybe_unused]] const int n : upto(101)) interim += "HTTP/1.1 102 Processing\r\n\r\n";
  const auto server =
      FakeHttpBackend::start({{.headers = {{"Long", std::string(ResponseDecoder::head_limit - 100, 'x')}}},
                              {.headers = {{"Long", std::string(ResponseDecoder::head_limit, 'x')}}},
                              {.headers = mt::HttpFields(ResponseDecoder::most_fields, {"a", ""})},
                              raw(interim)});
  EXPECT_EQ(summary(http::get(server.url())), "200 ");
  EXPECT_THAT(summary(http::get(server.url())), HasSubstr("the limit for a head is 65536 bytes"));
  EXPECT_THAT(summary(http::get(server.url())), HasSubstr("the limit is 500 headers"));
  EXPECT_THAT(summary(http::get(server.url())), HasSubstr("too many interim responses"));
}

EVERY_WAY(VIRTUAL_TEST, Response, ItsBodyIsBounded) {
  const auto server = FakeHttpBackend::start({{.body = "12345"},
                                              raw("HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n"),
                                              raw("HTTP/1.1 200 OK\r\n\r\n123456"),
                                              {.body = "123456"},
                                              {.body = "123456"},
                                              {.body = "123456"}});
  const Caller caller(way, server.url(), {.max_response = 5});
  EXPECT_EQ(summary(caller.get("/")), "200 12345");
  EXPECT_EQ(caller.get("/").error().limit(), 5);
  EXPECT_FAILS(caller.get("/"), Errc::too_large);
  EXPECT_EQ(summary(caller.send({.url = "/", .max_response = 6})), "200 123456");
  EXPECT_EQ(read_all(caller.open({.url = "/"}).value().body).value(), "123456");
  EXPECT_FAILS(caller.open({.url = "/", .max_response = 5}), Errc::too_large);
  EXPECT_THAT(server.requests(), SizeIs(6));
}

VIRTUAL_TEST(Gzip, IsOpenedAndLeavesNoTraceInTheHeaders) {
  const std::string text(200'000, 'z');
  EXPECT_EQ(outcome_of(gzip_reply(gzipped(text))), "200 " + text);
  EXPECT_EQ(outcome_of(gzip_reply(gzipped("one ") + gzipped("") + gzipped("two"))), "200 one two");
  EXPECT_EQ(outcome_of(gzip_reply("")), "200 ");
  EXPECT_EQ(outcome_of(raw("HTTP/1.1 200 OK\r\nContent-Encoding: GZIP\r\n\r\n" + gzipped("end"), true)),
            "200 end");
  const auto server = FakeHttpBackend::start({gzip_reply(gzipped("a"))});
  EXPECT_EQ(http::get(server.url()).value().headers, mt::HttpFields());
  EXPECT_OK(http::get(server.url()));
  EXPECT_EQ(server.connections(), 1);
}

VIRTUAL_TEST(Gzip, IsLeftAloneUnlessTheClientAskedForIt) {
  const std::string bytes = gzipped("text");
  EXPECT_EQ(outcome_of(gzip_reply(bytes), {.url = "/", .headers = {{"Accept-Encoding", "gzip"}}}),
            "200 " + bytes);
  EXPECT_EQ(outcome_of(gzip_reply(bytes), {.url = "/", .headers = {{"Range", "bytes=0-"}}}), "200 " + bytes);
  const auto server = FakeHttpBackend::start({gzip_reply(bytes)});
  EXPECT_EQ(http::Client({.gzip = false}).get(server.url()).value().body, bytes);
  EXPECT_EQ(server.requests().at(0).header("accept-encoding"), std::nullopt);
}

VIRTUAL_TEST(Gzip, DamageIsAnError) {
  std::string bytes = gzipped("some text");
  EXPECT_THAT(outcome_of(gzip_reply("plain text")), HasSubstr("not valid gzip"));
  EXPECT_THAT(outcome_of(gzip_reply(bytes + "surplus")), HasSubstr("not valid gzip"));
  EXPECT_THAT(outcome_of(gzip_reply(bytes.substr(0, bytes.size() - 1))), HasSubstr("cut short"));
  bytes[bytes.size() - 6] ^= 1;  // Its checksum.
  EXPECT_THAT(outcome_of(gzip_reply(bytes)), HasSubstr("not valid gzip"));
}

EVERY_WAY(VIRTUAL_TEST, Gzip, ABombIsRefused) {
  const std::string member = gzipped(std::string(std::size_t{1} << 20U, '\0'));
  std::string bomb;
  for ([[maybe_unused]] const int n : upto(1024)) bomb += member;
  const auto server = FakeHttpBackend::start({gzip_reply(bomb)});
  const auto response = Caller(way, server.url()).get("/");
  EXPECT_THAT(summary(response), HasSubstr("the decompressed body is over max_response (limit 16777216)"));
  EXPECT_THAT(server.requests(), SizeIs(1));
}

TEST(Response, TheShortCutReadsAHeadAsTheParserDoes) {
  namespace wire = mt::detail::http;
  const std::string usual =
      "HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nA: b c\r\ncontent-length: 12\r\n\r\nbody";
  const auto facts = [](const wire::Head& head, std::string_view rest) {
    return std::tuple(head.status, head.fields, head.size, head.length, head.http_1_0, head.keep_alive, rest);
  };
  int taken = 0;
  for (std::size_t at = 0; at < usual.size(); ++at) {
    for (const int byte : upto(256)) {
      for (const std::size_t replaced : {0U, 1U}) {
        const std::string text = std::string(usual).replace(at, replaced, 1, static_cast<char>(byte));
        std::string_view rest = text;
        std::string_view parsers_rest = text;
        wire::Head head;
        wire::Head parsers_head;
        if (!wire::read_plain_head(rest, head)) continue;
        ++taken;
        wire::Parser parser(100);
        ASSERT_TRUE(parser.read_head(wire::Parser::Kind::response, parsers_rest, parsers_head)) << text;
        ASSERT_EQ(facts(head, rest), facts(parsers_head, parsers_rest)) << text;
        ASSERT_EQ(parser.in_body(), head.length != 0) << text;
      }
    }
  }
  EXPECT_GT(taken, 1000);
}
