#include "support/test.h"

namespace {

using namespace mt::test;

std::string ask(const FakeBackend& backend, std::string_view line) {
  const auto reply = mt::tcp_sendrcv(backend.address(), line, mt::framing::line(), 1min);
  return reply ? std::string(reply->view()) : reply.error().message();
}

}  // namespace

MT_TEST(FakeBackend, TcpFollowsItsScriptAndThenAnswersAtOnce) {
  const auto backend =
      FakeBackend::tcp(mt::framing::line(), {delay(5s), dribble(1s), drop(), reset()},
                       [](std::string_view request) { return fmt::format("re {}", request); });
  const Stopwatch watch;
  EXPECT_EQ(ask(backend, "a\n"), "re a\n");
  EXPECT_EQ(watch.elapsed(), 5s);
  EXPECT_EQ(ask(backend, "b\n"), "re b\n");
  EXPECT_EQ(watch.elapsed(), 9s);
  EXPECT_THAT(ask(backend, "c\n"), HasSubstr("Deadline passed"));
  EXPECT_THAT(ask(backend, "d\n"), HasSubstr("Connection reset"));
  EXPECT_EQ(ask(backend, "e\n"), "re e\n");
  EXPECT_EQ(watch.elapsed(), 69s);
  EXPECT_THAT(backend.requests(), ElementsAre("a\n", "b\n", "c\n", "d\n", "e\n"));
}

MT_TEST(FakeBackend, AReplyOnAConnectionMayBeOvertakenOrComeTwice) {
  const auto backend =
      FakeBackend::tcp(mt::framing::line(), {{.delay = 2s, .overtaken = true}, delay(1s), duplicate()});
  mt::Stream stream = mt::connect(backend.address()).value();
  EXPECT_OK(stream.write_all("a\nb\nc\n"));
  mt::FrameReader reader(stream, mt::framing::line());
  for (const char* line : {"b\n", "c\n", "c\n", "a\n"}) EXPECT_EQ(reader.next().value(), line);
}

MT_TEST(FakeBackend, UdpDelaysDropsAndDuplicates) {
  const auto backend = FakeBackend::udp({delay(1s), drop(), duplicate()});
  mt::DatagramSocket socket = mt::bind_datagram(mt::Endpoint::parse("127.0.0.1:0").value()).value();
  for (const char* request : {"a", "b", "c"}) EXPECT_OK(socket.send_to(backend.address(), request));
  std::string replies;
  for (std::array<char, 1> byte{}; socket.receive(byte, 1min);) replies += byte[0];
  EXPECT_EQ(replies, "cca");
  EXPECT_THROW((void)FakeBackend::udp({reset()}), mt::BadResult);
}

MT_TEST(FakeBackend, ItsEndClosesWhatWaitsForAReply) {
  std::optional backend = FakeBackend::tcp(mt::framing::line(), {delay(1h)});
  auto call =
      start([address = backend->address()] { return mt::tcp_sendrcv(address, "a\n", mt::framing::line()); });
  mt::sleep(1s);
  backend.reset();
  EXPECT_FAILS(call.join(), Errc::end_of_stream);
}
