// A server with a memory budget and a memory cap meets crowds whose requests are far larger than the cap.

#include <sync_frame/json.h>

#include "capped.h"
#include "folder.h"

namespace {

struct Sink : probe::ProbeService {
  mt::Result<probe::Note> Unary(const probe::Note& /*request*/) const override {
    return mt::sleep(5ms).map([] { return probe::Note(); });
  }
};

/// Runs `call` in a crowd. The server may refuse them, but must serve afterwards with no failed allocation.
void expect_it_survives(int crowd,
                        const std::function<std::function<void()>(const std::string& address)>& prepare) {
  const servers::Folder folder;
  mt::App app({"--listen", "127.0.0.1:0", "--workers", "1", "--limits.memory", "32MiB", "--log.file",
               folder / "log"});
  app.use(mt::http::gzip());
  app.serve_http(
      {{"POST", "/",
        [](const mt::HttpRequest&) { return mt::sleep(5ms).map([] { return mt::HttpResponse(); }); }},
       {"POST", "/json", [](const mt::HttpRequest& request) {
          return mt::http::read_json(request).map([](auto&&) { return mt::HttpResponse(); });
        }}});
  app.serve_grpc(Sink());
  app.start();
  cap_memory(128 * mib);
  EXPECT_TRUE(passes_in_child([&, address = app.address().to_string()] {
    cap_memory(RLIM_INFINITY);
    mt::run([&] {
      const std::function<void()> call = prepare(address);
      mt::exec_all_task(upto(crowd), [&](int) { call(); });
      EXPECT_TRUE(eventually([&] {
        const auto response = mt::http::post("http://" + address, "text/plain", "hello");
        return response && response->ok();
      }));
    });
  }));
  cap_memory(RLIM_INFINITY);
  app.stop();
  EXPECT_THAT(servers::read_file(folder / "log"), testing::Not(HasSubstr("alloc")));
}

void expect_it_survives_posts(const mt::http::Request& request, const testing::Matcher<int>& status) {
  for (const auto version : {mt::http::Http2::never, mt::http::Http2::prior_knowledge}) {
    expect_it_survives(24, [&](const std::string& address) {
      return [&, client = mt::http::Client({.url = "http://" + address, .http2 = version})] {
        if (const auto response = client.send(request)) {
          EXPECT_THAT(response->status, testing::AnyOf(status, 503));
        }
      };
    });
  }
}

TEST(CappedServer, TakesLargeBodiesInTurn) {
  expect_it_survives_posts({.method = "POST", .url = "/", .body = std::string(8 * mib, 'x')}, 200);
}

TEST(CappedServer, RefusesGzipBombs) {
  expect_it_survives_posts(
      {.method = "POST", .url = "/", .headers = {{"Content-Encoding", "gzip"}}, .body = gzip_bomb()}, 413);
}

TEST(CappedServer, RefusesJsonOfTooManyValues) {
  std::string values = "[";
  while (values.size() < 4 * mib) values += "{},";
  expect_it_survives_posts({.method = "POST", .url = "/json", .body = values + "{}]"}, 400);
}

TEST(CappedServer, TakesLargeGrpcMessagesInTurn) {
  expect_it_survives(64, [](const std::string& address) {
    return [client = probe::ProbeClient(address), request = note_of(3 * mib)] {
      const auto reply = client.Unary(request);
      EXPECT_TRUE(reply || reply.failed_with(mt::grpc::Code::unavailable)) << outcome(reply);
    };
  });
}

TEST(CappedServer, RefusesAGrpcMessageThatInflatesPastItsLimit) {
  expect_it_survives(1, [](const std::string& address) {
    return [client = probe::ProbeClient(
                {.backend = {.addresses = {address}}, .max_send = 1024 * mib, .gzip = true})] {
      EXPECT_FAILS(client.Unary(note_of(160 * mib)), mt::grpc::Code::resource_exhausted);
    };
  });
}

}  // namespace
