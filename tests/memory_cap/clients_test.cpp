// Each client, with its default limits and a memory cap, meets a reply that is far larger than the cap.

#include <micro_thread/postgres/pool.h>
#include <micro_thread/redis/client.h>

#include "capped.h"
#include "postgres_server.h"
#include "redis_server.h"
#include "server_test.h"

namespace {

bool passes_capped(std::size_t cap, const std::function<void()>& calls) {
  return passes_in_child([&] {
    cap_memory(cap);
    mt::run(calls);
  });
}

TEST(CappedClient, HttpRefusesEndlessBodiesAndGzipBombs) {
  const auto endless = [](const mt::HttpRequest&) {
    return mt::HttpResponse{.stream = [](auto write) -> mt::Result<void> {
      for (const std::string piece(mib, 'x'); true;) write(piece).value();
    }};
  };
  const auto bomb = [bytes = gzip_bomb()](const mt::HttpRequest&) {
    return mt::HttpResponse{.headers = {{"Content-Encoding", "gzip"}}, .body = bytes};
  };
  mt::App app({"--listen", "127.0.0.1:0", "--workers", "1", "--log.file", "/dev/null"});
  app.serve_http({{"GET", "/endless", endless}, {"GET", "/bomb", bomb}});
  app.start();
  EXPECT_TRUE(passes_capped(64 * mib, [url = fmt::format("http://{}", app.address())] {
    for (const auto version : {mt::http::Http2::never, mt::http::Http2::prior_knowledge}) {
      const mt::http::Client client({.url = url, .http2 = version});
      EXPECT_FAILS(client.get("/endless"), Errc::too_large);
      EXPECT_FAILS(client.get("/bomb"), Errc::too_large);
      EXPECT_EQ(client.get("/other").value().status, 404);
    }
  }));
}

struct Generous : probe::ProbeService {
  mt::Result<probe::Note> Unary(const probe::Note& request) const override {
    mt::grpc::this_call().set_compression(request.text() == "gzip");
    return note_of(static_cast<std::size_t>(request.number()) * mib);
  }
  mt::Result<void> Download(const probe::Note& /*request*/,
                            mt::grpc::Writer<probe::Note>& out) const override {
    for (const probe::Note note = note_of(mib); true;) out.write(note).value();
  }
};

TEST(CappedClient, GrpcRefusesHugeMessagesAndHoldsAnUnreadStreamBack) {
  mt::App app(
      {"--listen", "127.0.0.1:0", "--workers", "1", "--grpc.max-send", "1GiB", "--log.file", "/dev/null"});
  app.serve_grpc(Generous());
  app.start();
  EXPECT_TRUE(passes_capped(64 * mib, [address = app.address().to_string()] {
    const probe::ProbeClient client(address);
    auto unread = client.Download({}).value();
    probe::Note request;
    request.set_number(96);
    for (const char* coding : {"plain", "gzip"}) {
      request.set_text(coding);
      EXPECT_FAILS(client.Unary(request), mt::grpc::Code::resource_exhausted);
    }
    for (int count = 0; count < 100; ++count) ASSERT_OK(unread.read());
  }));
}

SERVER_TEST("redis-server", CappedClient, RedisRefusesAHugeReplyAndHoldsUnreadMessagesBack) {
  const servers::RedisServer server({"--client-output-buffer-limit", "pubsub 0 0 0"});
  EXPECT_TRUE(passes_capped(256 * mib, [url = server.url()] {
    const mt::redis::Client redis(url);
    ASSERT_OK(redis.call("SETRANGE", "large", 300 * mib, "x"));
    EXPECT_FAILS(redis.call({"GET", "large"}, 50s), Errc::too_large);
    ASSERT_OK(redis.call("DEL", "large"));

    auto unread = redis.subscribe({.channels = {"news"}}).value();
    const std::string message(mib, 'x');
    for (int count = 0; count < 300; ++count) ASSERT_OK(redis.call("PUBLISH", "news", message));
    for (int count = 0; count < 300; ++count) ASSERT_OK(unread.read(50s));
  }));
}

SERVER_TEST("initdb", CappedClient, PostgresRefusesAHugeResultAndStreamsIt) {
  const servers::PostgresServer server;
  EXPECT_TRUE(passes_capped(256 * mib, [url = server.address()] {
    const mt::postgres::Pool db(url);
    const mt::postgres::Query rows("SELECT repeat('x', 10000) FROM generate_series(1, 30000)");
    EXPECT_FAILS(db.query(rows), Errc::too_large);
    int count = 0;
    EXPECT_OK(db.for_each(rows, [&](const mt::postgres::Row&) { ++count; }));
    EXPECT_EQ(count, 30000);
  }));
}

}  // namespace
