// Responses that are read piece by piece.

#include "http_peers.h"
#include "support/process.h"

namespace {

/// Sends a chunk every ten seconds, ten times.
void tick(mt::Stream& stream) {
  while (!read_head(stream).empty()) {
    (void)stream.write_all("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
    for (const int n : upto(10)) {
      if (!mt::sleep(10s) || !stream.write_all(fmt::format("1\r\n{}\r\n", n))) return;
    }
    (void)stream.write_all("0\r\n\r\n");
  }
}

}  // namespace

EVERY_WAY(VIRTUAL_TEST, Download, GivesEachPieceAsItComesAndThenKeepsTheConnection) {
  const RawServer server(tick);
  const Caller caller(way, server.url());
  const Stopwatch watch;
  const http::StreamedResponse response = caller.open({.url = "/"}).value();
  EXPECT_EQ(watch.elapsed(), 0s);
  EXPECT_FAILS(response.body.read(1s), Errc::timed_out);
  EXPECT_EQ(response.body.read().value(), "0");
  EXPECT_EQ(watch.elapsed(), 10s);
  EXPECT_EQ(read_all(response.body).value(), "123456789");  // Long past the client's timeout.
  EXPECT_EQ(response.body.read().value(), "");
  EXPECT_OK(caller.open({.url = "/"}));
  EXPECT_EQ(server.connections, way.is_http2() ? 2 : 1);
}

EVERY_WAY(VIRTUAL_TEST, Download, EndsAtItsDeadlineOrAfterASilence) {
  const RawServer server(tick);
  const Stopwatch watch;
  const http::BodyReader body = Caller(way, server.url()).open({.url = "/"}, 45s).value().body;
  EXPECT_FAILS(read_all(body), Errc::timed_out);
  EXPECT_FAILS(body.read(1h), Errc::timed_out);
  EXPECT_EQ(watch.elapsed(), 45s);
  EXPECT_FAILS(Caller(way, server.url(), {.timeout = 5s}).open({.url = "/"}).value().body.read(),
               Errc::timed_out);
  EXPECT_EQ(watch.elapsed(), 50s);
}

VIRTUAL_TEST(Download, ABodyThatIsCutShortStaysAnError) {
  const auto server =
      FakeHttpBackend::start({{.raw = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart", .close = true}});
  const http::BodyReader body = http::open({.url = server.url()}).value().body;
  EXPECT_EQ(body.read().value(), "part");
  EXPECT_FAILS(body.read(), Errc::end_of_stream);
  EXPECT_FAILS(body.read(), Errc::end_of_stream);
}

VIRTUAL_TEST(Download, HasOneReaderAtATime) {
  const RawServer server(tick);
  const http::BodyReader body = http::open({.url = server.url()}).value().body;
  auto reader = start([body] { return std::string(body.read().value()); });
  mt::sleep(1s);
  EXPECT_FAILS(body.read(), Errc::busy);
  EXPECT_EQ(reader.join(), "0");
}

namespace {

void expect_little_memory(Way&& way, unsigned size_bits, std::size_t most_mebibytes) {
  const std::size_t total = std::size_t{1} << (under_sanitizer() ? 25U : size_bits);
  const std::string block(std::size_t{1} << 20U, 'x');
  const RawServer server([&](mt::Stream& stream) {
    (void)read_head(stream);
    mt::sleep(100ms);  // The client must wait, and not buffer.
    std::string room = block;
    for (std::size_t left = total; left != 0;) left -= stream.read_some(room).value();
    (void)stream.write_all(fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", total));
    for (std::size_t sent = 0; sent < total; sent += block.size()) stream.write_all(block).value();
  });
  const std::size_t before = memory_status("VmRSS");
  std::size_t peak = before;
  const auto produce = [&](Writer write) {
    for (std::size_t sent = 0; sent < total; sent += block.size()) {
      write(block).value();
      peak = std::max(peak, memory_status("VmRSS"));
    }
    return mt::Result<void>();
  };
  const auto response =
      Caller(way, server.url()).open({.method = "PUT", .stream = produce, .stream_size = total});
  ASSERT_OK(response);
  mt::sleep(100ms);
  std::size_t received = 0;
  EXPECT_OK(response->body.copy_to([&](std::string_view piece) {
    received += piece.size();
    if (received % block.size() < piece.size()) peak = std::max(peak, memory_status("VmRSS"));
    // By then any window has grown.
    return received >= total / 2 && received - piece.size() < total / 2 ? mt::sleep(300ms)
                                                                        : mt::Result<void>();
  }));
  EXPECT_EQ(received, total);
  if (!under_sanitizer()) {
    EXPECT_LT(peak - before, most_mebibytes << 20U);
  }
}

}  // namespace

REAL_TEST(Download, AGigabyteEachWayTakesLittleMemory) { expect_little_memory(Way(false), 30, 16); }

// The piece being read and the one arriving can each be a whole window of 4 MiB. Their buffers grow by
// doubling, and malloc may keep the outgrown blocks: up to 12 MiB each, beside the test's own 3 MiB.
OVER_HTTP2(REAL_TEST(Download, ALargeTransferOverHttp2TakesLittleMemory) {
  expect_little_memory(Way(false, pass_http2_on), 28, 32);
})
