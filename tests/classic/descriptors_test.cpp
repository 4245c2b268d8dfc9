#include <fcntl.h>
#include <micro_thread/base/unique_fd.h>

#include "classic/classic.h"

namespace {

/// Two connected descriptors in blocking mode.
struct Ends {
  explicit Ends(bool pipe = false) {
    std::array<int, 2> fds{};
    EXPECT_EQ(pipe ? ::pipe(fds.data()) : ::socketpair(AF_UNIX, SOCK_STREAM, 0, fds.data()), 0);
    in.reset(fds[0]);
    out.reset(fds[1]);
  }

  mt::UniqueFd in;
  mt::UniqueFd out;
};

int connect_to(int fd, const mt::Endpoint& peer, int timeout) {
  return mt_connect(fd, peer.data(), static_cast<int>(peer.size()), timeout);
}

}  // namespace

REAL_TEST(ClassicFd, BlockingSocketsAndPipesParkOnlyTheCaller) {
  for (const bool pipe : {false, true}) {
    Ends ends(pipe);
    const std::size_t size = 2'000'000;
    const auto writer = start([&] {
      EXPECT_EQ(mt_write(ends.out.get(), flood().data(), size, -1), size);
      EXPECT_EQ(::fcntl(ends.out.get(), F_GETFL) & O_NONBLOCK, 0);
      ends.out.reset();
    });
    std::vector<char> bytes(65536);
    std::size_t total = 0;
    for (ssize_t read = 0; (read = mt_read(ends.in.get(), bytes.data(), bytes.size(), -1)) > 0;)
      total += static_cast<std::size_t>(read);
    EXPECT_EQ(total, size);
  }
}

VIRTUAL_TEST(ClassicFd, TimeoutsHaveTheirCodes) {
  const Ends ends;
  const int fd = ends.in.get();
  char byte = 0;
  const Stopwatch watch;
  EXPECT_CODE(mt_read(fd, &byte, 1, 0), -2, ETIME);
  EXPECT_CODE(mt_recv(fd, &byte, 1, 0, 1000), -2, ETIME);
  EXPECT_CODE(mt_recvfrom(fd, &byte, 1, 0, nullptr, nullptr, 1000), -2, ETIME);
  EXPECT_CODE(mt_wait_events(fd, EPOLLIN, 1000), 0, ETIME);
  EXPECT_CODE(mt_write(fd, flood().data(), flood().size(), 1000), -3, ETIME);
  EXPECT_CODE(mt_send(fd, &byte, 1, 0, 1000), -3, ETIME);
  EXPECT_CODE(mt_sendto(fd, &byte, 1, 0, nullptr, 0, 1000), -3, ETIME);
  EXPECT_EQ(watch.elapsed(), 6s);
  const DeafListener deaf;
  EXPECT_CODE(connect_to(mt::UniqueFd(::socket(AF_INET, SOCK_STREAM, 0)).get(), deaf.listener.local(), 1000),
              -3, ETIME);
  EXPECT_CODE(mt_accept(mt::listen(any_port())->fd(), nullptr, nullptr, 1000), -3, ETIME);
}

REAL_TEST(ClassicFd, ErrorsHaveTheirCodesAndRaiseNoSignal) {
  char byte = 0;
  EXPECT_CODE(mt_read(-1, &byte, 1, -1), -3, EBADF);
  EXPECT_CODE(mt_recv(0, &byte, -1, 0, -1), -3, EINVAL);
  EXPECT_CODE(mt_accept(-1, nullptr, nullptr, -1), -2, EBADF);
  EXPECT_CODE(mt_wait_events(-1, EPOLLIN, -1), 0, EBADF);
  for (const bool pipe : {false, true}) {
    Ends ends(pipe);
    ends.in.reset();
    EXPECT_EQ(mt_write(ends.out.get(), &byte, 0, -1), 0);
    EXPECT_CODE(mt_write(ends.out.get(), &byte, 1, -1), -2, EPIPE);
  }
  const ClosedPort port;
  EXPECT_CODE(connect_to(mt::UniqueFd(::socket(AF_INET, SOCK_STREAM, 0)).get(), port.address(), -1), -2,
              ECONNREFUSED);
}

REAL_TEST(ClassicFd, NumbersMayBeClosedAndReused) {
  const mt::Listener listener = mt::listen(any_port()).value();
  for (int i = 0; i < 20; ++i) {
    const auto client = start([&] {
      const mt::UniqueFd fd(::socket(AF_INET, SOCK_STREAM, 0));
      EXPECT_EQ(connect_to(fd.get(), listener.local(), 60'000), 0);
      EXPECT_EQ(connect_to(fd.get(), listener.local(), 0), 0);
      mt_sleep(1);
      EXPECT_EQ(mt_send(fd.get(), &i, sizeof i, 0, 0), sizeof i);
    });
    const mt::UniqueFd accepted(mt_accept(listener.fd(), nullptr, nullptr, 60'000));
    int received = -1;
    EXPECT_EQ(mt_wait_events(accepted.get(), EPOLLIN, 60'000), EPOLLIN);
    EXPECT_EQ(mt_wait_events(accepted.get(), EPOLLIN | EPOLLOUT, 0), EPOLLIN | EPOLLOUT);
    EXPECT_EQ(mt_recv(accepted.get(), &received, sizeof received, 0, 0), sizeof received);
    EXPECT_EQ(received, i);
  }
}

REAL_TEST(ClassicFd, AReaderAndAWriterWaitOnOneDescriptor) {
  const Ends ends;
  const std::size_t size = 2'000'000;
  char byte = 0;
  const auto [read, written, peer] = mt::exec_all_task(
      [&] { return mt_read(ends.in.get(), &byte, 1, 60'000); },
      [&] { return mt_write(ends.in.get(), flood().data(), size, 60'000); },
      [&] {
        std::array<char, 4096> bytes{};
        for (std::size_t total = 0; total < size;)
          total += static_cast<std::size_t>(mt_read(ends.out.get(), bytes.data(), bytes.size(), 60'000));
        mt_write(ends.out.get(), "!", 1, 0);
      });
  EXPECT_EQ(*read, 1);
  EXPECT_EQ(*written, size);
}

REAL_TEST(ClassicFd, DatagramsCarryTheirSender) {
  const DatagramServer server;
  const mt::Endpoint peer = server.address();
  const mt::UniqueFd fd(::socket(AF_INET, SOCK_DGRAM, 0));
  EXPECT_EQ(mt_sendto(fd.get(), "ping", 4, 0, peer.data(), static_cast<int>(peer.size()), 0), 4);
  sockaddr_in from{};
  socklen_t size = sizeof from;
  std::array<char, 8> bytes{};
  EXPECT_EQ(mt_recvfrom(fd.get(), bytes.data(), 8, 0, reinterpret_cast<sockaddr*>(&from), &size, 60'000), 4);
  EXPECT_EQ(mt::Endpoint(from), peer);
}
