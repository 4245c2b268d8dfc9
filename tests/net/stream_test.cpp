#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "support/peers.h"

namespace {

void expect_a_conversation(const mt::Endpoint& address) {
  StreamPair pair(address);
  EXPECT_EQ(pair.near.peer(), pair.far.local());
  EXPECT_OK(pair.near.write_all("question"));
  EXPECT_OK(pair.near.shutdown_write());
  EXPECT_EQ(read_text(pair.far), "question");
  EXPECT_EQ(read_text(pair.far), "");
  EXPECT_OK(pair.far.write_all("answer"));  // The end of one direction leaves the other open.
  EXPECT_EQ(read_text(pair.near), "answer");
  EXPECT_EQ(::fcntl(pair.near.fd(), F_GETFD) & ::fcntl(pair.far.fd(), F_GETFD), FD_CLOEXEC);
}

std::size_t drain(mt::Stream& stream, std::size_t wanted) {
  std::vector<char> bytes(1U << 20U);
  std::size_t total = 0;
  while (total < wanted) total += stream.read_some(bytes, 60s).value();
  return total;
}

}  // namespace

REAL_TEST(Stream, WorksOverIpv4) { expect_a_conversation(any_port()); }
REAL_TEST(Stream, WorksOverUnix) { expect_a_conversation(abstract_address()); }
REAL_TEST(Stream, WorksOverIpv6) {
  if (!has_ipv6_loopback()) GTEST_SKIP() << "no IPv6 loopback";
  expect_a_conversation(mt::Endpoint::parse("[::1]:0").value());
}

REAL_TEST(Stream, ARefusalNamesThePeer) {
  const ClosedPort port;
  EXPECT_EQ(outcome(mt::connect(port.address())),
            fmt::format("connect {}: Connection refused", port.address()));
  EXPECT_FAILS(mt::connect({}), Errc::bad_address);
}

REAL_TEST(Stream, ClosingWakesEveryKindOfWaiter) {
  StreamPair pair;
  DeafListener deaf;
  mt::Listener listener = mt::listen(any_port()).value();
  auto connecting = std::make_unique<mt::Stream>();
  std::array<char, 8> bytes{};
  const auto [received, sent, accepted, connected, closer] = mt::exec_all_task(
      [&] { return pair.near.read_some(bytes); }, [&] { return pair.near.write_all(flood()); },
      [&] { return listener.accept(); }, [&] { return connecting->connect(deaf.listener.local()); },
      [&] {
        mt::sleep(20ms);
        pair.near.close();
        listener.close();
        connecting.reset();
      });
  EXPECT_FAILS(received, Errc::closed);
  EXPECT_FAILS(sent, Errc::closed);
  EXPECT_FAILS(accepted, Errc::closed);
  EXPECT_FAILS(connected, Errc::closed);
  EXPECT_FAILS(pair.near.write_all("x"), Errc::closed);
}

REAL_TEST(Stream, AReaderAndABlockedWriterShareASocketButNotWithSeconds) {
  StreamPair pair;
  auto reader = start([&] { return read_text(pair.near, 60s); });
  auto writer = start([&] { return pair.near.write_all(flood()); });
  mt::sleep(5ms);
  EXPECT_THAT(read_text(pair.near), HasSubstr("In use by another micro-thread"));
  EXPECT_FAILS(pair.near.write_all("x"), Errc::busy);
  EXPECT_EQ(drain(pair.far, flood().size()), flood().size());
  EXPECT_OK(pair.far.write_all("done"));
  EXPECT_OK(writer.join());
  EXPECT_EQ(reader.join(), "done");
}

REAL_TEST(Stream, AResetIsAnErrorAndNoSignal) {
  StreamPair pair;
  auto writer = start([&] { return pair.near.write_all(flood()); });
  mt::sleep(5ms);
  reset(pair.far);
  EXPECT_TRUE(writer.join().error().may_have_been_sent());
  const auto write = [&] { EXPECT_FAILS(pair.near.write_all("x"), std::errc::broken_pipe); };
  write();
  StreamPair other;
  mt::exec_all_task(write, [&] { return other.near.write_all("so that the two are batched"); });
}

REAL_TEST(Stream, DataAndTheDeadlineInOneRoundWakeOnce) {
  StreamPair pair;
  auto reader = start([&] {
    EXPECT_THAT(read_text(pair.far, 0s), HasSubstr("Deadline passed"));
    const mt::Deadline deadline = 50ms;
    const auto hog = start([&] {
      EXPECT_EQ(::send(pair.near.fd(), "data", 4, 0), 4);
      std::this_thread::sleep_until(deadline.time());
    });
    EXPECT_EQ(read_text(pair.far, deadline), "data");
    const Stopwatch watch;
    EXPECT_OK(mt::sleep(50ms));
    EXPECT_GE(watch.elapsed(), 50ms);
  });
  reader.join();
}

REAL_TEST(Stream, ATimeoutOfZeroTriesOnce) {
  StreamPair pair;
  for (int i = 0; i < 100; ++i) {
    EXPECT_OK(pair.near.write_all("x", 0s));
    pollfd arrival{pair.far.fd(), POLLIN, 0};
    ASSERT_EQ(::poll(&arrival, 1, 10'000), 1);
    EXPECT_EQ(read_text(pair.far, 0s), "x");
  }
}

REAL_TEST(Stream, AShortReadDoesNotHideTheEndOrUrgentData) {
  StreamPair pair;
  EXPECT_THAT(read_text(pair.far, 0s), HasSubstr("Deadline passed"));
  EXPECT_EQ(::send(pair.near.fd(), "a!", 2, MSG_OOB), 2);
  EXPECT_OK(pair.near.write_all("b"));
  EXPECT_EQ(read_text(pair.far), "a");
  EXPECT_EQ(read_text(pair.far), "b");

  StreamPair ending;
  EXPECT_THAT(read_text(ending.far, 0s), HasSubstr("Deadline passed"));
  EXPECT_OK(ending.near.write_all("last"));
  ending.near.close();
  EXPECT_EQ(read_text(ending.far), "last");
  EXPECT_EQ(read_text(ending.far), "");
}

REAL_TEST(Stream, BusyNeighboursStarveNeitherTimersNorSockets) {
  const LineServer server;
  StreamPair firehose;
  ASSERT_OK(firehose.near.write_some(flood()));
  mt::TaskGroup<> neighbours;
  neighbours.spawn([] {
    while (mt::check_interrupted()) mt::yield();
  });
  neighbours.spawn([&] {
    std::array<char, 1> byte{};  // It puts each byte back, so there is always more.
    while (firehose.far.read_some(byte)) ::send(firehose.near.fd(), byte.data(), 1, MSG_DONTWAIT);
  });
  const mt::DeadlineScope budget(60s);
  for (int i = 0; i < 3; ++i) {
    EXPECT_OK(mt::sleep(10ms));
    EXPECT_EQ(mt::tcp_sendrcv(server.address(), "hi\n", mt::framing::line()).value(), "hi\n");
  }
}

REAL_TEST(Stream, AnAlwaysReadableSocketCannotOutlastTheDeadline) {
  StreamPair pair;
  ASSERT_OK(pair.near.write_some(flood()));
  const mt::Deadline deadline = 10ms;
  std::array<char, 1> byte{};
  mt::Result<std::size_t> read;
  while ((read = pair.far.read_some(byte, deadline))) ::send(pair.near.fd(), byte.data(), 1, MSG_DONTWAIT);
  EXPECT_FAILS(read, Errc::timed_out);
}

REAL_TEST(Stream, BelongsToOneSchedulerUntilReleased) {
  StreamPair pair;
  const auto elsewhere = [](auto body) { std::thread([&] { mt::run(body); }).join(); };
  elsewhere([&] { EXPECT_FAILS(pair.near.write_all("x"), Errc::wrong_scheduler); });
  elsewhere([fd = pair.near.release()] { EXPECT_OK(mt::Stream::adopt(fd).value().write_all("moved")); });
  EXPECT_EQ(read_text(pair.far), "moved");
}

TEST(Stream, MayOutliveItsSchedulerAndServeTheNext) {
  StreamPair pair = mt::run([] { return StreamPair(); });
  mt::run([&] {
    EXPECT_OK(pair.near.write_all("again"));
    EXPECT_EQ(read_text(pair.far), "again");
  });
}

REAL_TEST(Listener, AUnixConnectWaitsForRoomInTheBacklog) {
  mt::Listener listener = mt::listen(abstract_address(), {.backlog = 0}).value();
  const mt::Stream first = mt::connect(listener.local()).value();
  EXPECT_FAILS(mt::connect(listener.local(), 5ms), Errc::timed_out);
  auto second = start([&] { return mt::connect(listener.local(), 60s); });
  mt::sleep(5ms);
  EXPECT_OK(listener.accept());
  EXPECT_OK(second.join());
}

TEST(Listener, ReplacesOnlyAStaleSocketFile) {
  const auto path = std::filesystem::temp_directory_path() / fmt::format("mt-test-{}", ::getpid());
  const mt::Endpoint address = mt::Endpoint::parse("unix:" + path.string()).value();
  {
    const mt::Listener live = mt::listen(address).value();
    EXPECT_EQ(live.local(), address);
    EXPECT_FAILS(mt::listen(address), std::errc::address_in_use);
  }
  EXPECT_OK(mt::listen(address));
  std::filesystem::remove(path);
  std::ofstream(path) << "a user's file";
  EXPECT_FAILS(mt::listen(address), std::errc::address_in_use);
  EXPECT_TRUE(std::filesystem::remove(path));
}
