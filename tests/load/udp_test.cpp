#include "load/mocks.h"

namespace {

load::Plan udp_plan(const mt::Endpoint& address, std::uint64_t requests, std::size_t pipeline) {
  load::Plan plan = plan_for(address, requests);
  plan.protocol = load::Protocol::udp;
  plan.pipeline = pipeline;
  return plan;
}

}  // namespace

REAL_TEST(LoadUdp, RepliesMayComeOutOfOrderAndTwice) {
  std::string held;
  const DatagramServer server(
      [&](mt::DatagramSocket& socket, const mt::Endpoint& from, std::string_view bytes) {
        if (held.empty()) {
          held = bytes;
          return;
        }
        for (const std::string_view reply : {bytes, bytes, std::string_view(held)})
          DatagramServer::echo(socket, from, reply);
        held.clear();
      });
  const load::Tally tally = run_plan(udp_plan(server.address(), 20, 2));
  EXPECT_EQ(counts(tally), "ok=20");
  EXPECT_TRUE(tally.passed());
}

REAL_TEST(LoadUdp, AReplyThatIsCutOrLongerOrForeignIsWrong) {
  int index = 0;
  const DatagramServer server([&](mt::DatagramSocket& socket, const mt::Endpoint& from,
                                  std::string_view bytes) {
    const std::string whole(bytes);
    const std::array<std::string, 5> replies{whole.substr(0, 20), whole + "x", whole + whole, "no", whole};
    DatagramServer::echo(socket, from, replies.at(static_cast<std::size_t>(index++)));
  });
  EXPECT_EQ(counts(run_plan(udp_plan(server.address(), 5, 1))), "ok=1 wrong=4");
}

REAL_TEST(LoadUdp, LostDatagramsTimeOut) {
  const DatagramServer server([](mt::DatagramSocket&, const mt::Endpoint&, std::string_view) {});
  load::Plan plan = udp_plan(server.address(), 4, 2);
  plan.timeout = 10ms;
  EXPECT_EQ(counts(run_plan(plan)), "timed_out=4");
}

REAL_TEST(LoadUdp, APortThatRefusesGivesConnectionErrors) {
  // Connected to itself, it keeps the port and takes no one else's datagrams.
  const mt::DatagramSocket holder = mt::bind_datagram(any_port()).value();
  const mt::Endpoint address = holder.local();
  ASSERT_EQ(::connect(holder.fd(), address.data(), address.size()), 0);
  EXPECT_EQ(counts(run_plan(udp_plan(address, 6, 2))), "connection_error=6");
}

REAL_TEST(LoadUdp, ReachesAUnixAddress) {
  const DatagramServer server(DatagramServer::echo, abstract_address());
  EXPECT_EQ(counts(run_plan(udp_plan(server.address(), 5, 1))), "ok=5");
}
