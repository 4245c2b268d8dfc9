// A descriptor is closed under a hooked wait, and its number goes to one that is ready.

#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "stage.h"

namespace {

/// Gives what `wait` returned, or its `errno` below zero. The number is reused by a neighbour or another
/// thread.
template <class Wait>
long after_reuse(int fd, int successor, bool by_thread, Wait wait) {
  const auto reuse = [&] { EXPECT_EQ(::dup2(successor, fd), fd); };
  const auto neighbour = start([&] { by_thread ? std::thread(reuse).join() : reuse(); });
  const long result = wait();
  return result < 0 ? -errno : result;
}

}  // namespace

REAL_TEST(Reuse, NoWaitReportsOnTheNewDescriptor) {
  const mt::HookScope hooks;
  const Pair ready(Link::unix_stream);
  ready.say("another's bytes");
  for (const bool by_thread : {false, true}) {
    const auto outcome_of = [&](auto wait) {
      const Pair quiet(Link::tcp);
      set_timeout(quiet.in, SO_RCVTIMEO, 200ms);
      return after_reuse(quiet.in, ready.in, by_thread, [&] { return wait(quiet); });
    };
    std::array<char, 8> bytes{};
    EXPECT_EQ(outcome_of([&](const Pair& pair) { return ::read(pair.in, bytes.data(), 8); }), -EBADF);
    EXPECT_EQ(outcome_of([&](const Pair& pair) {
                return pair.say("ab"), ::recv(pair.in, bytes.data(), 8, MSG_WAITALL | MSG_PEEK);
              }),
              2);
    EXPECT_STREQ(bytes.data(), "ab");
    const auto poll_second = [](const Pair& pair) {
      std::array<pollfd, 2> entries{{{pair.out, POLLPRI, 0}, {pair.in, POLLIN, 0}}};
      return ::poll(entries.data(), 2, 200) == 1 ? entries[1].revents : 0;
    };
    EXPECT_EQ(outcome_of(poll_second), POLLNVAL);
    const auto select_one = [](const Pair& pair) {
      fd_set set{};
      FD_SET(pair.in, &set);
      timeval limit{0, 200'000};
      return ::select(pair.in + 1, &set, nullptr, nullptr, &limit);
    };
    EXPECT_EQ(outcome_of(select_one), -EBADF);

    const mt::UniqueFd empty(::epoll_create1(0));
    const mt::UniqueFd eventful(::epoll_create1(0));
    epoll_event event{EPOLLIN, {}};
    ::epoll_ctl(eventful.get(), EPOLL_CTL_ADD, ready.in, &event);
    EXPECT_EQ(after_reuse(empty.get(), eventful.get(), by_thread,
                          [&] { return ::epoll_wait(empty.get(), &event, 1, 200); }),
              -EBADF);

    const mt::UniqueFd locked(::memfd_create("locked", 0));
    const mt::UniqueFd second(::open(fmt::format("/proc/self/fd/{}", locked.get()).c_str(), O_RDWR));
    ASSERT_EQ(::flock(locked.get(), LOCK_EX), 0);
    EXPECT_EQ(
        after_reuse(second.get(), locked.get(), by_thread, [&] { return ::flock(second.get(), LOCK_EX); }),
        -EBADF);
  }
}

REAL_TEST(Reuse, NorWhileAnotherThreadIsStillClosingTheOldOne) {
  const mt::HookScope hooks;
  const Pair ready(Link::unix_stream);
  ready.say("another's bytes");
  Pair slow(Link::tcp);
  set_timeout(slow.in, SO_RCVTIMEO, 500ms);
  // With unsent bytes, `dup2` returns only when the peer has left, long after the number has changed hands.
  const linger patient{1, 10};
  ASSERT_EQ(::setsockopt(slow.in, SOL_SOCKET, SO_LINGER, &patient, sizeof patient), 0);
  std::array<char, 4096> bytes{};
  while (::send(slow.in, bytes.data(), bytes.size(), MSG_DONTWAIT) > 0) continue;
  const auto read_and_leave = [&] {
    const mt::UniqueFd peer = std::move(slow.owned_out);
    return ::read(slow.in, bytes.data(), 8);
  };
  EXPECT_EQ(after_reuse(slow.in, ready.in, true, read_and_leave), -EBADF);
}

REAL_TEST(Reuse, ADupThatFailsEndsNoWait) {
  const mt::HookScope hooks;
  const Pair pair(Link::tcp);
  const auto neighbour = start([&] {
    EXPECT_EQ(::dup2(-1, pair.in), -1);
    EXPECT_EQ(::dup3(pair.in, pair.in, 0), -1);
    EXPECT_EQ(::dup3(pair.out, pair.in, O_APPEND), -1);
    pair.say("a");
  });
  char byte = 0;
  EXPECT_EQ(::read(pair.in, &byte, 1), 1);
}
