#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

#include <csignal>

#include "hook/stage.h"

namespace {

constexpr std::array streams{Link::tcp, Link::unix_stream, Link::pipe, Link::fifo};

iovec piece_of(std::string_view text) { return {const_cast<char*>(text.data()), text.size()}; }

msghdr message_of(std::span<iovec> pieces) {
  msghdr message{};
  message.msg_iov = pieces.data();
  message.msg_iovlen = pieces.size();
  return message;
}

}  // namespace

ALIKE_TEST(Transfer, AReadWaitsForDataAndThenForTheEnd) {
  for (const Link link : streams) {
    Pair pair(link);
    std::string text(8, '.');
    stage.later([&] { pair.say("abc"); });
    NOTE(::read(pair.in, text.data(), 0));
    NOTE(::read(pair.in, text.data(), text.size()));
    stage.later([&] { pair.say("defg"); });
    const std::array pieces{iovec{&text[3], 1}, iovec{&text[5], 3}};
    NOTE(::readv(pair.in, pieces.data(), 2));
    EXPECT_EQ(text, "abcd.efg");
    NOTE(::fcntl(pair.in, F_GETFL));
    stage.join();
    stage.later([&] { pair.owned_out.reset(); });
    NOTE(::read(pair.in, text.data(), text.size()));
    stage.join();
  }
}

ALIKE_TEST(Transfer, ALargeWriteIsWholeAndInOrder) {
  const std::string_view text = large_text();
  for (const Link link : streams) {
    Pair pair(link);
    std::string got;
    stage.later([&] { got = read_to_end(pair.in); });
    NOTE(::write(pair.out, text.data(), 5'000'000));
    const std::array pieces{piece_of(text.substr(5'000'000, 3)), iovec{}, piece_of(text.substr(5'000'003))};
    NOTE(::writev(pair.out, pieces.data(), 3));
    pair.owned_out.reset();
    stage.join();
    EXPECT_TRUE(got == text);
  }
}

ALIKE_TEST(Transfer, SendfileIsWholeAndMovesTheRightOffset) {
  const std::string_view text = large_text();
  const mt::UniqueFd file(::memfd_create("file", 0));
  NOTE(::pwrite(file.get(), text.data(), text.size(), 0));
  Pair pair(Link::tcp);
  std::string got;
  stage.later([&] { got = read_to_end(pair.in); });
  NOTE(::sendfile(pair.out, file.get(), nullptr, 100));
  off_t offset = 100;
  NOTE(::sendfile(pair.out, file.get(), &offset, 2 * text.size()));
  NOTE(offset);
  NOTE(::lseek(file.get(), 0, SEEK_CUR));
  NOTE(::sendfile(pair.out, -1, nullptr, 1));
  pair.owned_out.reset();
  stage.join();
  EXPECT_TRUE(got == text);
}

ALIKE_TEST(Transfer, ModeAndTimeoutsAreTheUsersAlsoThroughADup) {
  const Pair pair(Link::unix_stream);
  const mt::UniqueFd twin(::dup(pair.in));
  char byte = 0;
  set_timeout(pair.in, SO_RCVTIMEO, 20ms);
  const Stopwatch watch;
  NOTE(::read(twin.get(), &byte, 1));
  EXPECT_GE(watch.elapsed(), 10ms);  // The kernel's own may be a tick early.
  set_timeout(pair.in, SO_RCVTIMEO, 0s);
  NOTE(::recv(pair.in, &byte, 1, MSG_DONTWAIT));
  ::fcntl(twin.get(), F_SETFL, O_NONBLOCK);
  NOTE(::read(pair.in, &byte, 1));
  NOTE(::fcntl(pair.in, F_GETFL));

  set_timeout(pair.out, SO_SNDTIMEO, 20ms);
  NOTE(::send(pair.out, large_text().data(), large_text().size(), 0));
  NOTE(::send(pair.out, "x", 1, 0));
}

ALIKE_TEST(Transfer, WaitAllFillsTheBuffersAndPeekTakesNothing) {
  for (const Link link : {Link::tcp, Link::unix_stream, Link::unix_packets}) {
    Pair pair(link);
    std::string text(6, '.');
    pair.say("ab");
    stage.later([&] { pair.say("cd"); });
    if (link == Link::tcp) NOTE(::recv(pair.in, text.data(), 4, MSG_WAITALL | MSG_PEEK));
    NOTE(::recv(pair.in, text.data(), 4, MSG_WAITALL));
    stage.join();
    NOTE(text);
    pair.say("e");
    stage.later([&] {
      pair.say("fgh");
      pair.owned_out.reset();
    });
    std::array pieces{iovec{&text[0], 2}, iovec{&text[2], 4}};
    msghdr message = message_of(pieces);
    NOTE(::recvmsg(pair.in, &message, MSG_WAITALL));
    stage.join();
    NOTE(text);
  }
}

ALIKE_TEST(Transfer, AResetAfterSomeBytesIsLeftForTheNextCall) {
  const auto reset_later = [&](mt::UniqueFd& fd) {
    stage.later([&] {
      const linger at_once{1, 0};
      ::setsockopt(fd.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
      fd.reset();
    });
  };
  Pair reading(Link::tcp);
  char bytes[4];
  reading.say("a");
  reset_later(reading.owned_out);
  NOTE(::recv(reading.in, bytes, 4, MSG_WAITALL));
  NOTE(::recv(reading.in, bytes, 4, 0));

  Pair writing(Link::tcp);
  stage.later([&] {
    char byte = 0;
    EXPECT_EQ(::read(writing.in, &byte, 1), 1);
    writing.owned_in.reset();  // With bytes unread, that is a reset.
  });
  NOTE(::send(writing.out, large_text().data(), large_text().size(), 0) > 0);
  NOTE(::send(writing.out, "x", 1, MSG_NOSIGNAL));
  NOTE(::send(writing.out, "x", 1, MSG_NOSIGNAL));
  stage.join();
}

ALIKE_TEST(Transfer, ABrokenPipeStillRaisesItsSignal) {
  static volatile std::sig_atomic_t raised;
  raised = 0;
  const auto before = std::signal(SIGPIPE, [](int) { raised = raised + 1; });
  for (const Link link : {Link::unix_stream, Link::pipe, Link::fifo}) {
    Pair pair(link);
    pair.owned_in.reset();
    NOTE(::write(pair.out, "x", 1));
    NOTE(int{raised});
  }
  std::signal(SIGPIPE, before);
}

ALIKE_TEST(Transfer, DescriptorsPassWithTheirMessage) {
  const Pair pair(Link::unix_stream);
  const auto with_control = [](iovec& piece, std::span<char> control) {
    msghdr message = message_of({&piece, 1});
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    return message;
  };
  pair.say("a");
  stage.later([&] {
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
    iovec piece = piece_of("b");
    msghdr message = with_control(piece, control);
    *CMSG_FIRSTHDR(&message) = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &pair.out, sizeof(int));
    EXPECT_EQ(::sendmsg(pair.out, &message, 0), 1);
  });
  alignas(cmsghdr) char control[64] = {};
  char bytes[8];
  iovec piece{bytes, sizeof bytes};
  msghdr message = with_control(piece, control);
  NOTE(::recvmsg(pair.in, &message, MSG_WAITALL));
  ASSERT_NE(NOTE(message.msg_controllen), 0);
  NOTE(::close(*reinterpret_cast<int*>(CMSG_DATA(CMSG_FIRSTHDR(&message)))));
  stage.join();
}

ALIKE_TEST(Transfer, DatagramsKeepTheirBoundsAndSenders) {
  const Bound server(SOCK_DGRAM);
  const Bound client(SOCK_DGRAM);
  stage.later(
      [&] { ::sendto(client.fd.get(), "hello", 5, 0, server.address.data(), server.address.size()); });
  char bytes[8];
  sockaddr_in from{};
  socklen_t size = sizeof from;
  NOTE(::recvfrom(server.fd.get(), bytes, 2, MSG_TRUNC, reinterpret_cast<sockaddr*>(&from), &size));
  EXPECT_EQ(mt::Endpoint(from), client.address);
  stage.join();

  server.call_from(client.fd);
  stage.later([&] {
    iovec piece = piece_of("abc");
    std::vector<mmsghdr> three(3, {message_of({&piece, 1}), 0});
    EXPECT_EQ(::sendmmsg(client.fd.get(), three.data(), 3, 0), 3);
  });
  iovec piece{bytes, sizeof bytes};
  std::vector<mmsghdr> messages(4, {message_of({&piece, 1}), 0});
  NOTE(::recvmmsg(server.fd.get(), messages.data(), 2, 0, nullptr));
  NOTE(::recvmmsg(server.fd.get(), messages.data(), 4, MSG_WAITFORONE, nullptr));
  NOTE(messages[0].msg_len);
  stage.join();
}

ALIKE_TEST(Transfer, AnEventfdWaits) {
  const mt::UniqueFd counter(::eventfd(0, 0));
  std::uint64_t value = 0;
  stage.later([&] { ::eventfd_write(counter.get(), 7); });
  NOTE(::read(counter.get(), &value, 4));
  NOTE(::read(counter.get(), &value, 8));
  NOTE(value);
  stage.join();
}

ALIKE_TEST(Transfer, MisuseFailsAtOnce) {
  char byte = 0;
  for (const Link link : {Link::pipe, Link::fifo}) {
    const Pair pair(link);
    NOTE(::read(pair.out, &byte, 1));
    NOTE(::write(pair.in, &byte, 1));
    NOTE(::recv(pair.in, &byte, 1, 0));
    NOTE(::send(pair.out, &byte, 1, 0));
  }
  NOTE(::read(-1, &byte, 1));
  NOTE(::write(1'000'000, &byte, 1));
  NOTE(::read(new_socket().get(), &byte, 1));
  NOTE(::read(mt::UniqueFd(::open("/", O_RDONLY)).get(), &byte, 1));
}

ALIKE_TEST(Transfer, ADescriptorNearTheLimitWorksLikeALowOne) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, 100'000);
  ::setrlimit(RLIMIT_NOFILE, &limit);
  const int high = static_cast<int>(limit.rlim_cur) - 1;
  const Pair pair(Link::tcp);
  const mt::UniqueFd owner(::dup2(pair.in, high));
  char byte = 0;
  stage.later([&] { pair.say("a"); });
  NOTE(::read(high, &byte, 1));

  std::vector<unsigned long> set(limit.rlim_cur / 64 + 1);
  set[static_cast<std::size_t>(high) / 64] = 1UL << (high % 64);
  stage.later([&] { pair.say("b"); });
  NOTE(::select(high + 1, reinterpret_cast<fd_set*>(set.data()), nullptr, nullptr, nullptr));
  stage.join();
}

ALIKE_TEST(Transfer, AFilesNumberCanBecomeAPipesHoweverItIsClosed) {
  const Pair pair(Link::pipe);
  const std::vector<std::function<void(int)>> ways{
      [](int fd) { ::close(fd); }, [](int fd) { std::fclose(::fdopen(fd, "r")); },
      [](int fd) { ::close_range(static_cast<unsigned>(fd), static_cast<unsigned>(fd), 0); },
      [&](int fd) { ::dup2(pair.in, fd); }};
  for (const auto& close : ways) {
    const int number = ::open("/dev/zero", O_RDONLY);
    char byte = 0;
    NOTE(::read(number, &byte, 1));
    std::thread(close, number).join();
    const mt::UniqueFd owner(::fcntl(number, F_GETFD) < 0 ? ::fcntl(pair.in, F_DUPFD, number) : number);
    stage.later([&] { pair.say("a"); });
    NOTE(::read(number, &byte, 1));
    stage.join();
  }
}
