// Calls to our own server.

#include "notes.h"

namespace {

constexpr std::size_t mebibyte = 1 << 20U;

int count_messages(grpc::ClientReader<Note>& reader) {
  int count = 0;
  for (Note one; reader.read(one);) ++count;
  EXPECT_OK(reader.status());
  return count;
}

}  // namespace

MT_TEST(Server, AllFourKindsOfCallWorkSideBySide, .runs = 10) {
  const mt::test::Server server(serve_notes);
  const ProbeClient client = client_of(server.address());
  const auto [unary, download, upload, chat] =
      mt::exec_all_task([&] { return client.Unary(note("one", 5)); },
                        [&] {
                          auto reader = client.Download(note("x", 100)).value();
                          return count_messages(reader);
                        },
                        [&] {
                          auto writer = client.Upload().value();
                          for (const char* text : {"ab", "cde"}) writer.write(note(text)).value();
                          return writer.finish();
                        },
                        [&] {
                          auto both = client.Chat().value();
                          std::string heard;
                          for (const char* text : {"ping", "pong"}) {
                            both.write(note(text)).value();
                            heard += summary(both.read());
                          }
                          both.close_write();
                          return heard + ' ' + summary(both.read());
                        });
  EXPECT_EQ(summary(unary), "one");
  EXPECT_EQ(download.value(), 100);
  EXPECT_EQ(summary(upload), "5");
  EXPECT_EQ(chat.value(), "pingpong the end");
  EXPECT_EQ(client.stats().connections_opened, 1);
}

MT_TEST(Server, MetadataAndDetailsMakeTheRoundTrip, .runs = 1) {
  const mt::test::Server server(serve_notes);
  const ProbeClient client = client_of(server.address());
  const std::string bytes("\0\n\x7f", 3);
  EXPECT_EQ(summary(client.Safe(note("id-bin"), {}, {.metadata = {{"ID-bin", bytes}}})), bytes);
  grpc::ReplyInfo info;
  const auto reply = client.Safe(note("fail"), {}, {.info = &info});
  ASSERT_TRUE(fails_with(reply, Code::out_of_range));
  EXPECT_EQ(reply.error().peer_message(), "100% \u2603");
  EXPECT_EQ(info.headers.get("first-bin"), std::string("\0\1", 2));
  EXPECT_EQ(info.trailers.get("last"), "2");
  EXPECT_EQ(info.detail<Note>().value().text(), "detail");
}

MT_TEST(Server, MetadataPastItsStatedLimitIsNotSent, .runs = 1) {
  const mt::test::Server server(serve_notes);
  const ProbeClient client = client_of(server.address());
  const grpc::CallOptions options{.metadata = {{"x", std::string(200'000, 'x')}}};
  const auto reply = client.Safe({}, {}, options);
  ASSERT_TRUE(fails_with(reply, Code::resource_exhausted));
  EXPECT_TRUE(reply.error().limit() && !reply.error().may_have_been_sent());
  EXPECT_FAILS(client.Chat({}, options), Code::resource_exhausted);
  EXPECT_OK(client.Unary({}));

  // Baggage that would take it past the limit is left out instead.
  const mt::RequestScope scope(mt::RequestContext().with("baggage", "a=" + std::string(4000, 'x')).value());
  EXPECT_OK(
      client.Safe({}, {}, {.metadata = {{"x", std::string(reply.error().limit().value() - 2000, 'x')}}}));
}

MT_TEST(Server, AMessageLargerThanTheWindowArrivesOnAnyCall, .runs = 1, .time_limit = 100s) {
  const mt::test::Server server(serve_notes);
  const ProbeClient client = client_of(server.address());
  const Note large = note(std::string(3 * mebibyte, 'x'));
  auto chat = client.Chat().value();
  for (int left = 2; left != 0; --left) {
    EXPECT_TRUE(summary(client.Unary(large)) == large.text());
    EXPECT_OK(chat.write(large));
    mt::sleep(1s).value();
    EXPECT_TRUE(summary(chat.read()) == large.text());
  }
}

MT_TEST(Server, GzipWorksBothWays, .runs = 1) {
  const mt::test::Server server(serve_notes, {"--grpc.gzip", "true"});
  const ProbeClient client = client_of(server.address(), {.gzip = true});
  const Note large = note(std::string(200'000, 'x'));
  grpc::ReplyInfo info;
  EXPECT_TRUE(summary(client.Unary(large, {}, {.info = &info})) == large.text());
  EXPECT_TRUE(info.was_compressed);
  auto chat = client.Chat().value();
  EXPECT_OK(chat.write(large));
  EXPECT_TRUE(summary(chat.read()) == large.text());
  EXPECT_TRUE(chat.info().was_compressed);
}

MT_TEST(Server, AStreamThatNobodyReadsHoldsUpOnlyItsSender, .runs = 1) {
  const mt::test::Server server(serve_notes);
  const ProbeClient client = client_of(server.address());
  auto unread = client.Chat().value();
  const Note piece = note(std::string(10'000, 'x'));
  int written = 0;
  while (written < 5000 && unread.write(piece, 1s)) ++written;
  EXPECT_LT(written, 500);
  auto download = client.Download(note(piece.text(), 300)).value();
  EXPECT_EQ(count_messages(download), 300);
  unread.close_write();
  EXPECT_EQ(count_messages(unread), written);
  EXPECT_EQ(client.stats().connections_opened, 1);
}

MT_TEST(Server, StreamsThatEndWithBytesUnreadTakeNoWindowAlong, .runs = 1, .time_limit = 100s) {
  const mt::test::Server server(serve_notes);
  const ProbeClient client = client_of(server.address());
  for (int left = 300; left != 0; --left)
    ASSERT_OK(client.Download(note(std::string(10'000, 'x'), 4), 1s).value().read());
  EXPECT_EQ(client.stats().connections_opened, 1);
}

MT_TEST(Server, WindowsGrowToFillAPathWithDelay, .runs = 1, .time_limit = 100s) {
  const mt::test::Server server(serve_notes);
  auto network = mt::test::Proxy::tcp(server.address());
  network.delay(25ms);
  const Stopwatch watch;
  auto download = client_of(network.address()).Download(note(std::string(mebibyte / 16, 'x'), 1024)).value();
  EXPECT_EQ(count_messages(download), 1024);
  EXPECT_LT(watch.elapsed(), 3s);  // In virtual time. The first window alone would need 51 s.
}

MT_TEST(Server, NoCallFailsWhileItsOnlyReplicaKeepsEndingConnections, .runs = 3, .time_limit = 100s) {
  const mt::test::Server server(serve_notes, {"--http2.max-age", "100ms"});
  auto network = mt::test::Proxy::tcp(server.address());
  network.delay(1ms);
  const ProbeClient client = client_of(network.address(), {.backend = {.retries = 0}});
  auto chat = client.Chat().value();
  mt::TaskGroup<> callers;
  for (const int index : upto(4)) {
    callers.spawn([&, index] {
      for (const Stopwatch watch; client.stats().connections_opened < 10 && watch.elapsed() < 10s;) {
        EXPECT_OK(client.Unary(note("", 23 + index)));
        EXPECT_OK(client.Upload().value().finish());
      }
    });
  }
  EXPECT_OK(callers.wait_all());
  EXPECT_OK(chat.write(note("still here")));
  EXPECT_EQ(summary(chat.read()), "still here");
  EXPECT_GE(client.stats().connections_opened, 10);
}

MT_TEST(Server, NoCallFailsWhenOneOfTwoReplicasStops, .runs = 5) {
  const mt::test::Server leaving(serve_notes);
  const mt::test::Server staying(serve_notes);
  const ProbeClient client =
      client_of(leaving.address(), {.backend = {.addresses = {staying.address().to_string()}}});
  mt::TaskGroup<> callers;
  for (const int index : upto(4)) {
    callers.spawn([&, index] {
      for (int left = 20; left != 0; --left) EXPECT_OK(client.Unary(note("", 3 + index)));
    });
  }
  mt::sleep(30ms).value();
  leaving.app().stop();
  EXPECT_OK(callers.wait_all());
}

MT_TEST(Server, ACutPathFailsCallsOnlyUntilItHeals, .runs = 3) {
  const mt::test::Server server(serve_notes);
  auto network = mt::test::Proxy::tcp(server.address());
  const ProbeClient client = client_of(network.address());
  EXPECT_OK(client.Unary({}));
  network.cut();
  for (const Stopwatch watch; watch.elapsed() < 1min; mt::sleep(500ms).value())
    EXPECT_FALSE(client.Unary({}, 1s));
  network.heal();
  mt::sleep(2s).value();
  EXPECT_OK(client.Unary({}));
}

TEST(Server, IsCalledFromAPlainSchedulerOverTcp) {
  mt::App server({"--listen", "127.0.0.1:0", "--workers", "1", "--log.level", "error"});
  serve_notes(server);
  server.start();
  const ProbeClient client = client_of(server.address());
  EXPECT_EQ(mt::run([&] { return summary(client.Unary(note("real"))); }), "real");
}

TEST(Server, AConnectionServesAShieldedCallWhileItsSchedulerStops) {
  mt::App server({"--listen", "127.0.0.1:0", "--workers", "1", "--log.level", "error"});
  serve_notes(server);
  server.start();
  const ProbeClient client = client_of(server.address());
  std::string heard;
  const auto clean_up = [&] {
    EXPECT_FALSE(hang());
    const mt::Shield shield(1min);
    mt::sleep(1ms).value();  // The connection sees the stop first.
    heard = summary(client.Unary(note("bye")));
  };
  mt::run([&] {
    EXPECT_OK(client.Unary({}));
    mt::spawn_detached(clean_up).value();
    mt::yield();
  });
  EXPECT_EQ(heard, "bye");
}
