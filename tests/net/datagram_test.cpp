#include "support/peers.h"

REAL_TEST(DatagramSocket, KeepsBoundariesAndReportsTruncation) {
  mt::DatagramSocket sender = mt::bind_datagram(any_port()).value();
  mt::DatagramSocket receiver = mt::bind_datagram(any_port()).value();
  for (const char* text : {"", "too long", "four"}) EXPECT_OK(sender.send_to(receiver.local(), text));
  std::array<char, 4> bytes{};
  EXPECT_EQ(receiver.receive(bytes).value().size, 0);
  EXPECT_THAT(outcome(receiver.receive(bytes)), HasSubstr("too large (limit 4)"));
  EXPECT_EQ(receiver.receive(bytes).value().from, sender.local());
  EXPECT_EQ(std::string_view(bytes.data(), 4), "four");
}

REAL_TEST(DatagramSocket, ManySendAtOnceAndWaitForAFullUnixQueue) {
  mt::DatagramSocket sender = mt::bind_datagram(abstract_address()).value();
  mt::DatagramSocket receiver = mt::bind_datagram(abstract_address()).value();
  const mt::DeadlineScope budget(60s);
  const auto senders = start([&] {
    mt::exec_all_task(upto(600),
                      [&](int n) { EXPECT_OK(sender.send_to(receiver.local(), std::to_string(n))); });
  });
  std::set<std::string> received;
  for (std::array<char, 8> bytes{}; received.size() < 600;) {
    EXPECT_TRUE(received.emplace(bytes.data(), receiver.receive(bytes).value().size).second);
  }
}
