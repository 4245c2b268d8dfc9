// Large and streamed request bodies.

#include "http_peers.h"

namespace {

const std::string refusal = "HTTP/1.1 413 Too Large\r\nContent-Length: 8\r\n\r\ntoo much";

mt::Result<void> write_for_ever(Writer write) {
  const std::string piece(100'000, 'x');
  while (true) {
    if (auto written = write(piece); !written) return written;
  }
}

http::Request upload(decltype(http::Request::stream) stream, std::optional<std::uint64_t> length = {}) {
  return {.method = "PUT", .url = "/", .stream = std::move(stream), .stream_size = length};
}

http::Request duplex(decltype(http::Request::stream) stream) {
  return {.method = "PUT", .url = "/", .stream = std::move(stream), .stream_size = 4, .duplex = true};
}

}  // namespace

EVERY_WAY(MT_TEST, Upload, IsChunkedOrHasItsLength) {
  const auto server = FakeHttpBackend::start();
  const Caller caller(way, server.url());
  http::Request request = upload([](Writer write) {
    for (const char* piece : {"b", "", "cd"}) write(piece).value();
    return mt::Result<void>();
  });
  request.body = "a";
  EXPECT_OK(caller.send(request));
  request.stream_size = 4;
  EXPECT_OK(caller.send(request));
  ASSERT_THAT(server.requests(), SizeIs(2));
  EXPECT_EQ(server.requests()[0].header("transfer-encoding"), "chunked");
  EXPECT_EQ(server.requests()[1].header("content-length"), "4");
  for (const ReceivedRequest& received : server.requests()) EXPECT_EQ(received.body, "abcd");
  EXPECT_EQ(server.connections(), way.is_http2() ? 2 : 1);
}

EVERY_WAY(MT_TEST, Upload, AFailingSourceFailsTheCallAndLeavesTheRequestUnfinished) {
  const auto server = FakeHttpBackend::start();
  const Caller caller(way, server.url());
  const auto three_bytes = [](Writer write) { return write("abc"); };
  EXPECT_THAT(summary(caller.send(upload(three_bytes, 4))), HasSubstr("shorter than its length"));
  EXPECT_THAT(summary(caller.send(upload(three_bytes, 2))), HasSubstr("longer than its length"));
  EXPECT_EQ(summary(caller.send(upload([](Writer write) -> mt::Result<void> {
              write("abc").value();
              mt::sleep(1ms).value();
              return mt::Error(Errc::timed_out, "read", "the file");
            }))),
            "read the file: Deadline passed (the request may have been sent)");
  EXPECT_THROW((void)caller.send(upload([](Writer) -> mt::Result<void> { throw std::range_error("mine"); })),
               std::range_error);
  mt::sleep(1s);
  EXPECT_THAT(server.requests(), SizeIs(0));
  EXPECT_OK(caller.get("/"));
}

EVERY_WAY(REAL_TEST, Upload, GetsAnEarlyRefusalFromAServerThatStopsReading) {
  for (const bool closes : {false, true}) {
    const RawServer server([&](mt::Stream& stream) {
      (void)read_head(stream);
      mt::sleep(20ms);
      (void)stream.write_all(refusal);
      if (!closes) (void)hang();
    });
    const Caller caller(way, server.url());
    EXPECT_EQ(summary(caller.send({.method = "PUT", .url = "/", .body = flood()})), "413 too much");
    EXPECT_EQ(summary(caller.send(upload(write_for_ever))), "413 too much");
    EXPECT_EQ(
        summary(caller.send(upload([](Writer write) { return write_for_ever(write).value(), hang(); }))),
        "413 too much");
    EXPECT_EQ(summary(caller.send(upload([](Writer) { return hang(); }))), "413 too much");
    EXPECT_EQ(read_all(caller.open(upload(write_for_ever)).value().body).value(), "too much");
    EXPECT_EQ(server.connections, 5);
  }
}

// Each of the upload and the reader gets to be the one that the kernel tells of the reset.
BOTH_CALLERS(REAL_TEST, Upload, AResetMayEndOnlyARefusalsUndelimitedBody) {
  for (const int status : {200, 413}) {
    for (const bool upload_is_first : {true, false}) {
      mt::Stream* far = nullptr;
      mt::Event has_answered;
      const RawServer server([&](mt::Stream& stream) {
        (void)read_head(stream);
        (void)stream.write_all(fmt::format("HTTP/1.1 {} \r\n\r\npart", status));
        far = &stream;
        has_answered.set();
        if (!upload_is_first && mt::sleep(20ms)) reset(stream);
        (void)hang();
      });
      const http::Request request = upload([&](Writer write) {
        if (!upload_is_first) return status == 200 ? mt::sleep(40ms) : hang();
        const mt::Shield past_the_refusal;
        has_answered.wait().value();
        reset(*far);
        return write_for_ever(write);
      });
      const Caller caller(has_base_url, server.url());
      const std::string expected = status == 200 ? "reset" : "413 part";
      EXPECT_THAT(summary(caller.send(request)), HasSubstr(expected)) << upload_is_first;
    }
  }
}

BOTH_CALLERS(REAL_TEST, Upload, AResetThatItMetFailsABodyThatIsReadLater) {
  const RawServer server([](mt::Stream& stream) {
    (void)read_head(stream);
    (void)stream.write_all("HTTP/1.1 200 OK\r\n\r\npart");
    mt::sleep(20ms);
    reset(stream);
  });
  const auto response = Caller(has_base_url, server.url()).open(upload(write_for_ever));
  ASSERT_OK(response);
  EXPECT_FAILS(read_all(response->body), std::errc::connection_reset);
}

BOTH_CALLERS(REAL_TEST, Upload, AResetAfterAnOrderlyCloseLeavesTheBodyWhole) {
  const RawServer server([](mt::Stream& stream) {
    (void)read_head(stream);
    (void)stream.write_all("HTTP/1.1 200 OK\r\n\r\nwhole");
    ::shutdown(stream.fd(), SHUT_WR);
    mt::sleep(20ms);
  });
  EXPECT_EQ(summary(Caller(has_base_url, server.url()).send(upload(write_for_ever))), "200 whole");
}

EVERY_WAY(MT_TEST, Upload, GoesOnAfterAnEarlySuccess) {
  std::string received;
  const RawServer server([&](mt::Stream& stream) {
    (void)read_head(stream);
    (void)stream.write_all("HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n");
    received = read_text(stream);
  });
  const Caller caller(way, server.url());
  EXPECT_EQ(summary(caller.send(upload([](Writer write) { return mt::sleep(1s), write("late"); }, 4))),
            "202 ");
  mt::sleep(1ms);
  EXPECT_EQ(received, "late");
}

EVERY_WAY(VIRTUAL_TEST, Upload, WithoutADeadlineOnlyEachWaitIsBounded) {
  const auto server = FakeHttpBackend::start({{.step = mt::test::delay(29s)}, {.step = mt::test::drop()}});
  const Caller caller(way, server.url());
  const http::Request slow = upload([](Writer write) {
    for ([[maybe_unused]] const int n : upto(5)) {
      mt::sleep(20s).value();
      write("x").value();
    }
    return mt::Result<void>();
  });
  EXPECT_OK(caller.send(slow));
  const Stopwatch watch;
  EXPECT_THAT(summary(caller.send(slow)), testing::StartsWith("recv"));
  EXPECT_EQ(watch.elapsed(), 130s);
  const auto cut = caller.send(slow, 50s);
  EXPECT_FAILS(cut, Errc::timed_out);
  EXPECT_EQ(watch.elapsed(), 180s);
}

EVERY_WAY(VIRTUAL_TEST, Upload, ToAServerThatNeverReadsTimesOutInSend) {
  const RawServer server([](mt::Stream&) { (void)hang(); });
  const Caller caller(way, server.url(), {.backend = {.max_in_flight = 1}});
  for (const http::Request& request :
       {upload(write_for_ever), http::Request{.method = "PUT", .url = "/", .body = flood()}}) {
    const auto response = caller.send(request);
    EXPECT_FAILS(response, Errc::timed_out);
    EXPECT_EQ(response.error().step(), "send");
  }
}

EVERY_WAY(VIRTUAL_TEST, Upload, DoesNotWaitInLineForEver) {
  const auto server = FakeHttpBackend::start({{.raw = "HTTP/1.1 200 OK\r\n\r\n"}});
  const Caller caller(way, server.url(), {.backend = {.max_in_flight = 1}});
  const auto holder = caller.open({.url = "/"});
  const Stopwatch watch;
  EXPECT_THAT(summary(caller.send(upload(write_for_ever))), HasSubstr("wait for a connection"));
  EXPECT_EQ(watch.elapsed(), 30s);
}

EVERY_WAY(MT_TEST, Upload, ADuplexOneRunsWhileTheResponseIsRead) {
  const RawServer server([](mt::Stream& stream) {
    (void)read_head(stream);
    (void)stream.write_all("HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\n");
    while (stream.write_all(read_text(stream, {})) && mt::sleep(1ms)) continue;
  });
  const Caller caller(way, server.url());
  mt::Event has_echo;
  const auto talk = [&, second = std::string(100, 'x').replace(0, 4, "pong")](Writer write) {
    write("ping").value();
    has_echo.wait().value();
    return write(std::string_view(second).substr(0, 4));
  };
  const auto response =
      caller.open({.method = "POST", .url = "/", .stream = talk, .stream_size = 8, .duplex = true});
  ASSERT_OK(response);
  EXPECT_EQ(response->body.read().value(), "ping");
  has_echo.set();
  EXPECT_EQ(read_all(response->body).value(), "pong");
}

EVERY_WAY(VIRTUAL_TEST, Upload, TheEndOfTheResponseWaitsForADuplexOne) {
  for (const std::string_view body : {"", "ok"}) {
    std::string received;
    const RawServer server([&](mt::Stream& stream) {
      (void)read_head(stream);
      (void)stream.write_all(fmt::format("HTTP/1.1 202 \r\nContent-Length: {}\r\n\r\n{}", body.size(), body));
      received = read_text(stream, {});
    });
    mt::Event may_write;
    const auto response = Caller(way, server.url()).open(duplex([&](Writer write) {
      may_write.wait().value();
      return mt::sleep(1min), write("late");
    }));
    ASSERT_OK(response);
    std::string seen;
    while (seen != body) seen += response->body.read().value();
    EXPECT_FAILS(response->body.read(1s), Errc::timed_out);
    may_write.set();
    EXPECT_EQ(response->body.read().value(), "");
    mt::sleep(1ms);
    EXPECT_EQ(received, "late");
  }
}

EVERY_WAY(VIRTUAL_TEST, Upload, TheEndOfTheResponseGivesADuplexOnesError) {
  const RawServer server([](mt::Stream& stream) {
    (void)read_head(stream);
    (void)stream.write_all("HTTP/1.1 202 \r\nContent-Length: 2\r\n\r\nok");
    mt::sleep(1s);
  });
  const Caller caller(way, server.url());
  const auto failing = caller.open(
      duplex([](Writer) -> mt::Result<void> { return mt::sleep(1ms), mt::Error(Errc::not_found, "read"); }));
  EXPECT_FAILS(read_all(failing.value().body), Errc::not_found);

  http::Request endless = duplex(write_for_ever);
  endless.stream_size.reset();
  const auto cut = read_all(caller.open(endless).value().body);
  ASSERT_FALSE(cut);
  EXPECT_EQ(cut.error().step(), "send");
}
