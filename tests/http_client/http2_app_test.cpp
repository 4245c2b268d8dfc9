// The client against the frame's own HTTP/2.

#include <sync_frame/sync_frame.h>
#include <sync_frame/testing.h>

#include "http2_peers.h"

namespace {

void describe_origin(mt::App& app) {
  const auto echo = [](const mt::HttpRequest& request) {
    return mt::HttpResponse{.stream = [body = request.stream](auto write) { return body.copy_to(write); }};
  };
  const auto whole = [](const mt::HttpRequest& request) { return mt::HttpResponse{.body = request.body}; };
  const auto slow = [](const mt::HttpRequest&) { return mt::sleep(1s), mt::HttpResponse{.body = "slow"}; };
  app.serve_http({{"POST", "/echo", echo, {.max_body = UINT32_MAX, .stream_body = true}},
                  {"POST", "/whole", whole, {.max_body = 1'000'000}},
                  {"GET", "/slow", slow}});
}

http::Client client_for(const mt::test::Server& server) {
  return http::Client(knowing({.backend = {.addresses = {server.address().to_string()}}}));
}

}  // namespace

MT_TEST(Http2App, WholeBodiesPassOrAreRefusedOnOneConnection, .runs = 3) {
  const mt::test::Server server(describe_origin);
  const http::Client client = client_for(server);
  mt::exec_all_task(std::array{0U, 1U, 40'000U, 900'000U, 5'000'000U}, [&](std::size_t size) {
    const std::string body(size, static_cast<char>('a' + size % 7));
    const http::Response response = client.post("/whole", "text/plain", body).value();
    EXPECT_TRUE(size > 1'000'000 ? response.status == 413 : response.body == body) << size;
  });
  EXPECT_EQ(client.stats().connections_opened, 1);
}

MT_TEST(Http2App, ADuplexCallWaitsForItsReader, .runs = 1) {
  const mt::test::Server server(describe_origin);
  const std::string block(1U << 20U, 'x');
  constexpr std::size_t blocks = 64;
  std::size_t written = 0;
  const auto produce = [&](Writer write) {
    for (; written < blocks; ++written) write(block).value();
    return mt::Result<void>();
  };
  const auto response =
      client_for(server).open({.method = "POST", .url = "/echo", .stream = produce, .duplex = true});
  ASSERT_OK(response);
  mt::sleep(10ms);
  EXPECT_LT(written, blocks / 2);
  EXPECT_EQ(read_all(response->body).value().size(), blocks * block.size());
}

MT_TEST(Http2App, ItsSectionTurnsHttp2On, .runs = 1) {
  const Http2Server origin;
  const mt::test::Server gateway(
      [](mt::App& app) {
        const auto files = app.client<http::Client>("files");
        app.serve_http({{"GET", "/", [=](const mt::HttpRequest&) {
                           return mt::HttpResponse{.body = summary(files->get("/file"))};
                         }}});
      },
      {"--backends.files.url", origin.url(), "--backends.files.http2", "prior_knowledge"});
  EXPECT_EQ(summary(client_for(gateway).get("/")), "200 200 /file");
}

MT_TEST(Http2App, AGracefulStopFailsNoCall, .runs = 3) {
  const mt::test::Server stopping(describe_origin);
  const mt::test::Server staying(describe_origin);
  const http::Client client(
      knowing({.backend = {.addresses = {stopping.address().to_string(), staying.address().to_string()},
                           .balance = mt::Balance::round_robin,
                           .retries = 0}}));
  auto stop = start([&] { mt::sleep(2s), stopping.app().stop(); });
  mt::exec_all_task(upto(8), [&](int /*own*/) {
    for ([[maybe_unused]] const int n : upto(4))
      EXPECT_EQ(summary(client.send({.url = "/slow", .idempotent = false})), "200 slow");
  });
  stop.join();
}
