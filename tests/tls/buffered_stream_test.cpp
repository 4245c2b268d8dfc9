#include <sys/ioctl.h>

#include <deque>

#include "tls/support.h"

namespace {

class Buffered final : mt::BufferedStream::Observer {
 public:
  explicit Buffered(mt::Stream& its_stream)
      : stream(mt::BufferedStream::open(std::move(its_stream), *this).value()) {}

  /// Until there are so many bytes, or no more will come.
  std::string take(std::size_t size) {
    while (stream.input().size() < size && !stream.read_error()) {
      came_.reset();
      stream.read_more();
      came_.wait(30s).value();
    }
    std::string bytes(stream.input().substr(0, size));
    stream.consume(size);
    return bytes;
  }
  [[nodiscard]] std::size_t memory() const { return stream.memory().input + stream.memory().output; }

  mt::BufferedStream stream;

 private:
  void on_input() noexcept override { came_.set(); }
  void on_output() noexcept override {}

  mt::Event came_;
};

/// Takes what has come from beneath TLS.
std::string take_raw(const mt::Stream& stream) {
  std::string bytes(70'000, '\0');
  ssize_t size = 0;
  EXPECT_TRUE(
      eventually([&] { return (size = ::recv(stream.fd(), bytes.data(), bytes.size(), MSG_DONTWAIT)) > 0; }));
  return bytes.substr(0, static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
}

REAL_TEST(TlsBufferedStream, AllThatARoundWritesIsOneRecordAndOneSend) {
  TlsPair pair;
  Buffered client(pair.near);
  mt::sleep(1ms).value();  // The session ticket leaves.
  const mt::IoStats before = mt::io_stats();
  for (int count = 0; count < 100; ++count) client.stream.write("0123456789");
  EXPECT_EQ(take_raw(pair.far).size(), 1000U + 22);
  const mt::IoStats after = mt::io_stats();
  EXPECT_EQ(after.plain_calls + after.batched_calls, before.plain_calls + before.batched_calls + 1);
  EXPECT_EQ(client.stream.unsent(), 0U);
}

REAL_TEST(TlsBufferedStream, TheSendsOfManyLeaveInOneBatch) {
  if (lacks_io_uring()) return;
  const Pki pki;
  std::deque<TlsPair> pairs;
  std::deque<Buffered> clients;
  for (int count = 0; count < 8; ++count) clients.emplace_back(pairs.emplace_back(pki).near);
  mt::sleep(1ms).value();
  const mt::IoStats before = mt::io_stats();
  for (Buffered& client : clients) client.stream.write("hello");
  mt::sleep(1ms).value();
  EXPECT_EQ(mt::io_stats().batches - before.batches, 1U);
  EXPECT_EQ(mt::io_stats().batched_calls - before.batched_calls, 8U);
  for (TlsPair& pair : pairs) EXPECT_EQ(read_text(pair.far), "hello");
}

REAL_TEST(TlsBufferedStream, MegabytesCrossEachOther) {
  TlsPair pair;
  Buffered client(pair.near);
  Buffered server(pair.far);
  const std::string bytes = pattern(8'000'000);
  client.stream.write(mt::Buffer(bytes));
  for (std::size_t at = 0; at < bytes.size(); at += 5000) server.stream.write(bytes.substr(at, 5000));
  mt::exec_all_task([&] { EXPECT_TRUE(client.take(bytes.size()) == bytes); },
                    [&] { EXPECT_TRUE(server.take(bytes.size()) == bytes); });
  EXPECT_EQ(client.stream.unsent() + server.stream.unsent(), 0U);
}

REAL_TEST(TlsBufferedStream, WhatIsLeftInsideOpenSslIsReadWithNoFurtherEvent) {
  TlsPair pair;
  const std::string bytes = pattern(16'000);
  ASSERT_OK(pair.near.write_all(bytes));
  std::array<char, 1> first{};
  ASSERT_OK(pair.far.read_some(first, 10s));
  int waiting = -1;
  ::ioctl(pair.far.fd(), FIONREAD, &waiting);
  ASSERT_EQ(waiting, 0);
  Buffered server(pair.far);
  EXPECT_GE(server.stream.memory().input, 16'000U);
  EXPECT_TRUE(server.take(bytes.size() - 1) == bytes.substr(1));
}

REAL_TEST(TlsBufferedStream, ARecordMayArriveAByteAtATimeAndCountsMeanwhile) {
  TlsPair pair;
  ASSERT_OK(pair.near.write_all("slowly does it"));
  const std::string record = take_raw(pair.far);
  Buffered server(pair.far);
  auto reading = start([&] { return server.take(14); });
  for (const char byte : record.substr(0, record.size() - 1)) {
    send_raw(pair.near, {&byte, 1});
    mt::sleep(100us).value();
  }
  EXPECT_TRUE(eventually([&] { return server.stream.memory().input >= record.size() - 1; }));
  send_raw(pair.near, record.substr(record.size() - 1));
  EXPECT_EQ(reading.join(), "slowly does it");
}

REAL_TEST(TlsBufferedStream, OnlyABusyOneHoldsBuffers) {
  TlsPair pair;
  Buffered server(pair.far);
  const auto echo = [&] {
    pair.near.write_all("ping").value();
    server.stream.write(server.take(4));
    server.stream.read_more();
    return read_text(pair.near);
  };
  EXPECT_EQ(echo(), "ping");
  EXPECT_TRUE(eventually([&] { return server.memory() == 0; }));
  EXPECT_TRUE(eventually([&] { return echo() == "ping" && server.memory() > 32'768; }));
  EXPECT_TRUE(eventually([&] { return server.memory() == 0; }));
  EXPECT_EQ(echo(), "ping");
}

REAL_TEST(TlsBufferedStream, UnsentIsExactlyWhatThePeerCannotRead) {
  TlsPair pair;
  std::optional<Buffered> server(pair.far);
  server->stream.write(flood());
  for (std::size_t before = 0; std::exchange(before, server->stream.unsent()) != server->stream.unsent();)
    mt::sleep(20ms).value();
  const std::size_t left = flood().size() - server->stream.unsent();
  EXPECT_GE(server->stream.memory().output, flood().size() + 16'384);
  server.reset();
  std::error_code end;
  EXPECT_EQ(read_to_end(pair.near, &end).size(), left);
  EXPECT_EQ(end, mt::tls::Code::cut_short);
}

REAL_TEST(TlsBufferedStream, TheEndIsAFailureOnlyInsideARecord) {
  const std::array<std::pair<std::string, std::error_code>, 3> cases{
      {{"", Errc::end_of_stream},
       {"\x17\x03", mt::tls::Code::cut_short},
       {"GET / HTTP/1.1", mt::tls::Code::protocol}}};
  for (const auto& [last_bytes, expected] : cases) {
    TlsPair pair;
    ASSERT_OK(pair.far.write_all("whole"));
    send_raw(pair.far, last_bytes);
    ::shutdown(pair.far.fd(), SHUT_WR);
    Buffered client(pair.near);
    EXPECT_EQ(client.take(100), "whole");
    EXPECT_EQ(client.stream.read_error(), expected);
  }
}

REAL_TEST(TlsBufferedStream, AResetIsAWriteError) {
  TlsPair pair;
  Buffered client(pair.near);
  reset(pair.far);
  EXPECT_TRUE(eventually([&] {
    client.stream.write("anyone?");
    return static_cast<bool>(client.stream.write_error());
  }));
  EXPECT_EQ(client.stream.write_error().category(), std::system_category());
}

REAL_TEST(TlsBufferedStream, AReleasedStreamKeepsItsTls) {
  TlsPair pair;
  Buffered server(pair.far);
  ASSERT_OK(pair.near.write_all("one"));
  EXPECT_EQ(server.take(3), "one");
  server.stream.read_more();
  mt::Stream stream = std::move(server.stream).release();
  ASSERT_OK(pair.near.write_all("two"));
  EXPECT_EQ(read_text(stream), "two");
  stream.close();
  EXPECT_EQ(read_to_end(pair.near), "");
}

}  // namespace
