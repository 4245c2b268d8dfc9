#include "support/peers.h"

namespace {

mt::Result<mt::Buffer> ask_for_echo(const auto& server, std::string_view text, mt::Deadline deadline = 60s) {
  return mt::udp_sendrcv(
      server.address(), text, [&](std::string_view reply) { return reply == text; }, deadline);
}

}  // namespace

REAL_TEST(UdpSendrcv, SocketsAreReusedOnlyWithAMatcher) {
  std::vector addresses{any_port(), abstract_address()};
  if (has_ipv6_loopback()) addresses.push_back(mt::Endpoint::parse("[::1]:0").value());
  for (const mt::Endpoint& address : addresses) {
    const DatagramServer server(DatagramServer::echo, address);
    const mt::PoolStats before = mt::pool_stats();
    EXPECT_EQ(mt::udp_sendrcv(server.address(), "plain", 60s).value(), "plain");
    EXPECT_EQ(mt::pool_stats().idle, before.idle);
    EXPECT_EQ(ask_for_echo(server, "").value(), "");
    EXPECT_EQ(ask_for_echo(server, std::string(65'507, 'x')).value().size(), 65'507);
    EXPECT_EQ(server.senders.at(1), server.senders.at(2));
  }
}

VIRTUAL_TEST(UdpSendrcv, StaleAndStrangeDatagramsAreDropped) {
  mt::DatagramSocket stranger = mt::bind_datagram(any_port()).value();
  const DatagramServer server([&](mt::DatagramSocket& socket, const mt::Endpoint& from, std::string_view) {
    EXPECT_OK(socket.send_to(from, "1: stale"));
    EXPECT_OK(stranger.send_to(from, "2: forged"));
    mt::sleep(1s);
    EXPECT_OK(socket.send_to(from, "2: right"));
  });
  const auto is_mine = [](std::string_view reply) { return reply.starts_with("2:"); };
  EXPECT_EQ(mt::udp_sendrcv(server.address(), "2", is_mine, 2s).value(), "2: right");
}

VIRTUAL_TEST(UdpSendrcv, StaleDatagramsDoNotExtendTheDeadline) {
  const DatagramServer server([](mt::DatagramSocket& socket, const mt::Endpoint& from, std::string_view) {
    while (mt::sleep(300ms)) (void)socket.send_to(from, "stale");
  });
  const Stopwatch watch;
  const auto reply = ask_for_echo(server, "mine", 1s);
  EXPECT_FAILS(reply, Errc::timed_out);
  EXPECT_TRUE(reply.error().may_have_been_sent());
  EXPECT_EQ(watch.elapsed(), 1s);
  EXPECT_EQ(server.senders.size(), 1);
}

MT_TEST(UdpSendrcv, DuplicatesDoNotDisturbLaterCalls, .runs = 5) {
  const auto server = mt::test::FakeBackend::udp(std::vector(500, mt::test::duplicate()));
  mt::exec_all_task(upto(10), [&](int caller) {
    for (const int n : upto(50)) ASSERT_OK(ask_for_echo(server, fmt::format("{}.{}", caller, n)));
  });
  EXPECT_LE(mt::pool_stats().opened, 10);
}

REAL_TEST(UdpSendrcv, FailuresNameTheCause) {
  // Connected elsewhere, so it holds the port but refuses our datagrams.
  const mt::DatagramSocket holder = mt::bind_datagram(any_port()).value();
  const mt::Endpoint closed = holder.local();
  ASSERT_EQ(::connect(holder.fd(), closed.data(), closed.size()), 0);
  EXPECT_FAILS(mt::udp_sendrcv(closed, "x", 60s), std::errc::connection_refused);
  const auto oversized = mt::udp_sendrcv(closed, std::string(70'000, 'x'), 60s);
  EXPECT_FAILS(oversized, std::errc::message_size);
  EXPECT_FALSE(oversized.error().may_have_been_sent());
}
