#include <load/codec.h>

#include "load/mocks.h"

namespace {

constexpr std::string_view plain_response = "HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\na needle";

/// Three requests to a server that always gives `response`.
load::Tally get_thrice(std::string_view response, bool closes = false) {
  const FrameServer server(
      [&](mt::Stream& stream, std::string_view request, int) {
        EXPECT_EQ(request, "GET /a?b HTTP/1.1\r\nX-One: 1\r\nHost: shop\r\n\r\n");
        (void)stream.write_all(response);
        if (closes) stream.close();
      },
      mt::framing::delimiter("\r\n\r\n"));
  load::Plan plan = plan_for(server.address(), 3);
  plan.protocol = load::Protocol::http;
  plan.http = {.host = "shop", .path = "/a?b", .headers = {"X-One: 1"}, .body_contains = "needle"};
  return run_plan(plan);
}

}  // namespace

REAL_TEST(LoadHttp, KeepsTheConnectionAlive) {
  const load::Tally tally = get_thrice(plain_response);
  EXPECT_EQ(counts(tally), "ok=3");
  EXPECT_EQ(tally.connects, 1U);
}

REAL_TEST(LoadHttp, ChecksTheStatusAndTheBody) {
  EXPECT_EQ(counts(get_thrice("HTTP/1.1 404 No\r\nContent-Length: 6\r\n\r\nneedle")), "wrong=3");
  EXPECT_EQ(counts(get_thrice("HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n")), "refused=3");
  EXPECT_EQ(counts(get_thrice("HTTP/1.1 200 needle\r\nContent-Length: 3\r\n\r\nhay")), "wrong=3");
  EXPECT_EQ(counts(get_thrice("this is not HTTP\r\n\r\n")), "wrong=3");
}

REAL_TEST(LoadHttp, AnAnnouncedCloseIsNoFailureButACutBodyIs) {
  EXPECT_EQ(
      counts(get_thrice("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 6\r\n\r\nneedle", true)),
      "ok=3");
  EXPECT_EQ(counts(get_thrice("HTTP/1.0 200 OK\r\n\r\nneedle", true)), "ok=3");
  EXPECT_EQ(counts(get_thrice("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nneedle", true)),
            "connection_error=3");
}

TEST(HttpCodec, ReadsPipelinedResponsesInPiecesOfAnySize) {
  const load::Plan plan{.http = {.body_contains = "needle"}};
  const std::string bytes = fmt::format(
      "{0}HTTP/1.1 103 Early Hints\r\n\r\n"
      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nanee\r\n3\r\ndle\r\n0\r\n\r\n{0}",
      plain_response);
  for (std::size_t piece = 1; piece <= bytes.size(); ++piece) {
    const auto codec = load::make_http_codec(plan);
    load::Tally tally;
    std::string input;
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      input += bytes.substr(at, piece);
      for (bool judged = true; judged;) {
        const load::Reading reading = codec->read(input, 1, false);
        input.erase(0, reading.consumed);
        judged = reading.outcome.has_value();
        if (judged) tally.add(*reading.outcome);
      }
    }
    ASSERT_EQ(counts(tally), "ok=3") << "in pieces of " << piece;
  }
}
