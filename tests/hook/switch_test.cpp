// Who is hooked, when they park, and how a deadline or a cancel reaches them.

#include <mt_incl.h>
#include <mt_sys_hook.h>
#include <netdb.h>
#include <sys/epoll.h>

#include "hook/stage.h"
#include "support/peers.h"

extern "C" {
ssize_t __read_chk(int, void*, size_t, size_t);
ssize_t __recv_chk(int, void*, size_t, size_t, int);
ssize_t __recvfrom_chk(int, void*, size_t, size_t, int, sockaddr*, socklen_t*);
int __poll_chk(pollfd*, nfds_t, int, size_t);
int __ppoll_chk(pollfd*, nfds_t, const timespec*, const sigset_t*, size_t);
}

namespace {

/// Gives `expect` each kind of call, made so that it would block for ever.
void for_each_endless_call(mt::FunctionRef<void(std::function<long()>)> expect) {
  const Pair quiet(Link::unix_stream);
  const Pair pipe(Link::pipe);
  const Pair full(Link::unix_stream);
  while (::send(full.out, large_text().data(), 4096, MSG_DONTWAIT) > 0) continue;
  const Bound listener;
  ::listen(listener.fd.get(), 1);
  const DeafListener deaf;
  const mt::Endpoint unreachable = deaf.listener.local();
  const mt::UniqueFd epoll(::epoll_create1(0));
  char byte = 0;
  pollfd entry{quiet.in, POLLIN, 0};
  epoll_event event{};
  const timespec year{31'536'000, 0};

  expect([&] { return ::read(quiet.in, &byte, 1); });
  expect([&] { return ::read(pipe.in, &byte, 1); });
  expect([&] { return ::write(full.out, &byte, 1); });
  expect([&] { return ::accept(listener.fd.get(), nullptr, nullptr); });
  expect([&] { return ::connect(new_socket().get(), unreachable.data(), unreachable.size()); });
  expect([&] { return ::poll(&entry, 1, -1); });
  expect([&] { return ::select(0, nullptr, nullptr, nullptr, nullptr); });
  expect([&] { return ::epoll_wait(epoll.get(), &event, 1, -1); });
  expect([&] { return ::nanosleep(&year, nullptr); });
  expect([&] { return __read_chk(quiet.in, &byte, 1, 1); });
  expect([&] { return __recv_chk(quiet.in, &byte, 1, 1, 0); });
  expect([&] { return __recvfrom_chk(quiet.in, &byte, 1, 1, 0, nullptr, nullptr); });
  expect([&] { return __poll_chk(&entry, 1, -1, sizeof entry); });
  expect([&] { return __ppoll_chk(&entry, 1, nullptr, nullptr, sizeof entry); });
}

}  // namespace

VIRTUAL_TEST(Interruption, ADeadlineEndsEveryCallAfterALongSilence) {
  for_each_endless_call([](auto call) {
    const mt::HookScope hooks;
    const mt::DeadlineScope budget(48h);
    const Stopwatch watch;
    EXPECT_ERRNO(call(), ETIMEDOUT);
    EXPECT_ERRNO(call(), ETIMEDOUT);
    EXPECT_EQ(watch.elapsed(), 48h);
  });
}

VIRTUAL_TEST(Interruption, ACancelEndsEveryCall) {
  for_each_endless_call([](auto call) {
    const mt::HookScope hooks;
    mt::Task<> task = start([&] {
      EXPECT_ERRNO(call(), ECANCELED);
      EXPECT_ERRNO(call(), ECANCELED);
    });
    mt::sleep(1s);
    task.cancel();
    task.join();
  });
}

VIRTUAL_TEST(Interruption, ItStopsEndlessInputButNotWhatCannotBlock) {
  const mt::HookScope hooks;
  const mt::UniqueFd file(::open("/dev/zero", O_RDONLY));
  const mt::DeadlineScope over(0s);
  char byte = 0;
  for (const Link link : {Link::unix_stream, Link::pipe}) {
    const Pair pair(link);
    pair.say("ab");
    pollfd entry{pair.in, POLLIN, 0};
    EXPECT_ERRNO(::read(pair.in, &byte, 1), ETIMEDOUT);
    EXPECT_ERRNO(::poll(&entry, 1, 1000), ETIMEDOUT);
    EXPECT_EQ(::poll(&entry, 1, 0), 1);
    ::fcntl(pair.in, F_SETFL, O_NONBLOCK);
    EXPECT_EQ(::read(pair.in, &byte, 1), 1);
    EXPECT_EQ(byte, 'a');
  }
  EXPECT_EQ(::read(file.get(), &byte, 1), 1);
}

VIRTUAL_TEST(Interruption, TheEarlierOfATimeoutAndTheDeadlineIsReported) {
  const mt::HookScope hooks;
  const Pair pair(Link::unix_stream);
  const mt::DeadlineScope budget(25s);
  set_timeout(pair.in, SO_RCVTIMEO, 10s);
  char byte = 0;
  EXPECT_ERRNO(::read(pair.in, &byte, 1), EAGAIN);
  EXPECT_EQ(::poll(nullptr, 0, 10'000), 0);
  EXPECT_EQ(::sleep(12), 7);
}

REAL_TEST(Switch, ACallThatNeedNotWaitLetsNobodyElseRun) {
  const Pair sockets(Link::tcp);
  const Pair pipe(Link::pipe);
  const mt::HookScope hooks;
  bool other_ran = false;
  const mt::Task<> other = start([&] { other_ran = true; });
  for (int round = 0; round < 500; ++round) {
    for (const Pair* pair : {&sockets, &pipe}) {
      char byte = 0;
      pair->say("a");
      pollfd entry{pair->in, POLLIN, 0};
      while (::poll(&entry, 1, 0) == 0) continue;
      ASSERT_EQ(::poll(&entry, 1, -1), 1);
      ASSERT_EQ(::read(pair->in, &byte, 1), 1);
    }
    addrinfo* list = nullptr;
    ASSERT_EQ(::getaddrinfo("127.0.0.1", "80", nullptr, &list), 0);
    ::freeaddrinfo(list);
  }
  EXPECT_FALSE(other_ran);
}

REAL_TEST(Switch, AScopeCoversItsMicroThreadAndJoinedChildrenAlone) {
  EXPECT_FALSE(mt::hooks_active());
  mt::Task<bool> earlier = start(mt::hooks_active);
  {
    const mt::HookScope hooks;
    EXPECT_TRUE(start(mt::hooks_active).join());
    EXPECT_FALSE(earlier.join());
    EXPECT_FALSE(mt::offload(mt::hooks_active).value());
    {
      const mt::HookScope plain(false);
      EXPECT_FALSE(mt::hooks_active());
    }
    EXPECT_TRUE(mt::hooks_active());
  }
  EXPECT_FALSE(mt::hooks_active());
}

TEST(Switch, TheFlagCoversOneSchedulerUntilItEnds) {
  const Pair made_before(Link::tcp);
  mt::run([&] {
    EXPECT_EQ(mt_hook_active(), 0);
    ASSERT_EQ(mt_set_hook_flag(), 0);
    mt::spawn_detached([&] {
      ::usleep(1000);  // The loop's own epoll_wait must go straight through meanwhile.
      made_before.say("a");
    }).value();
    char byte = 0;
    EXPECT_EQ(::read(made_before.in, &byte, 1), 1);
    std::thread([] { EXPECT_EQ(mt::run(mt_hook_active), 0); }).join();
    mt_unset_hook_flag();
    EXPECT_EQ(mt_hook_active(), 0);
    mt_set_hook_flag();
  });
  EXPECT_EQ(mt::run(mt_hook_active), 0);
  EXPECT_THROW((void)mt::HookScope(), mt::BadResult);
}

REAL_TEST(Switch, TheLibrarysOwnCallsWorkUnderTheFlag) {
  mt::set_hooks(true).value();
  const LineServer server;
  for (const auto& reply : mt::exec_all_task(upto(20), [&](int) {
         return mt::tcp_sendrcv(server.address(), "a\n", mt::framing::line(), 30s);
       })) {
    EXPECT_OK(reply);
  }
  const Pair pair(Link::pipe);
  char byte = 0;
  EXPECT_EQ(mt_read(pair.in, &byte, 1, 5), -2);
}

REAL_TEST(Switch, ACloseEndsTheWaitsOnItsNumberAndTheyNeverTouchTheNextFile) {
  const mt::HookScope hooks;
  for (const bool is_woken_first : {false, true}) {
    Pair old(Link::unix_stream);
    char byte = 0;
    mt::Task<> reader = start([&] { EXPECT_ERRNO(::read(old.in, &byte, 1), EBADF); });
    mt::yield();
    if (is_woken_first) ::shutdown(old.in, SHUT_RDWR);
    old.owned_in.reset();
    const Pair next(Link::unix_stream);
    ASSERT_EQ(next.in, old.in);
    next.say("x");
    reader.join();
    EXPECT_EQ(::read(next.in, &byte, 1), 1);
  }
}

REAL_TEST(Switch, ALoopThatIgnoresItsDeadlineLetsOthersRun) {
  const mt::HookScope hooks;
  const Pair pair(Link::unix_stream);
  pair.say("x");
  for (const bool polls : {false, true}) {
    bool has_run = false;
    const mt::Task<> other = start([&] { has_run = true; });
    const mt::DeadlineScope over(0ms);
    char byte = 0;
    pollfd entry{pair.in, POLLIN, 0};
    while (!has_run) EXPECT_ERRNO(polls ? ::poll(&entry, 1, -1) : ::read(pair.in, &byte, 1), ETIMEDOUT);
  }
}
