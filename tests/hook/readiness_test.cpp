#include <sys/epoll.h>
#include <threads.h>

#include <csignal>

#include "hook/stage.h"
#include "support/peers.h"

namespace {

fd_set set_of(std::initializer_list<int> descriptors) {
  fd_set set;
  FD_ZERO(&set);
  for (const int fd : descriptors) FD_SET(fd, &set);
  return set;
}

}  // namespace

ALIKE_TEST(Readiness, PollCountsRepeatedNegativeAndClosedDescriptors) {
  const Pair pair(Link::tcp);
  Pair quiet(Link::pipe);
  const mt::UniqueFd file(::open("/dev/null", O_RDONLY));
  std::vector<pollfd> entries{{pair.in, POLLIN, -1},  {-1, POLLIN, -1}, {pair.in, POLLRDNORM, -1},
                              {quiet.in, POLLIN, -1}, {pair.in, 0, -1}, {file.get(), POLLPRI, -1}};
  const auto ask = [&](int timeout) {
    NOTE(::poll(entries.data(), entries.size(), timeout));
    for (const pollfd& entry : entries) NOTE(entry.revents);
  };
  ask(0);
  ask(5);
  stage.later([&] { pair.say("a"); });
  ask(-1);
  entries.push_back({900, POLLIN, 0});
  ask(-1);
  entries = {{quiet.in, 0, 0}};
  stage.later([&] { quiet.owned_out.reset(); });
  ask(-1);
  NOTE(::poll(nullptr, 0, 5));
  const timespec bad{0, -1};
  NOTE(::ppoll(nullptr, 0, &bad, nullptr));
  stage.join();
}

ALIKE_TEST(Readiness, SelectCountsBitsAndUpdatesItsTimeout) {
  const Pair pair(Link::tcp);
  Pair quiet(Link::pipe);
  fd_set readable = set_of({pair.in, quiet.in});
  timeval timeout{0, 5000};
  NOTE(::select(FD_SETSIZE, &readable, nullptr, nullptr, &timeout));
  NOTE(FD_ISSET(pair.in, &readable));
  NOTE(timeout.tv_usec);

  readable = set_of({pair.in, quiet.in});
  timeout = {100, 0};
  stage.later([&] { pair.say("a"); });
  NOTE(::select(FD_SETSIZE, &readable, nullptr, nullptr, &timeout));
  NOTE(FD_ISSET(pair.in, &readable) * 2 + FD_ISSET(quiet.in, &readable));
  NOTE(timeout.tv_sec < 100 && timeout.tv_sec > 0);
  fd_set writable = set_of({pair.in});
  NOTE(::pselect(pair.in + 1, &readable, &writable, nullptr, nullptr, nullptr));
  stage.join();

  quiet.owned_out.reset();  // A hang-up wakes epoll, but is nothing urgent.
  fd_set urgent = set_of({quiet.in});
  timeout = {0, 20'000};
  NOTE(::select(quiet.in + 1, nullptr, nullptr, &urgent, &timeout));
  readable = set_of({quiet.out});
  NOTE(::select(FD_SETSIZE, &readable, nullptr, nullptr, nullptr));
  NOTE(::select(-1, nullptr, nullptr, nullptr, nullptr));
  timeout = {0, 1000};
  NOTE(::select(0, nullptr, nullptr, nullptr, &timeout));
}

ALIKE_TEST(Readiness, EpollWaitsForAnEdge) {
  const Pair pair(Link::pipe);
  const mt::UniqueFd epoll(::epoll_create1(0));
  epoll_event event{EPOLLIN | EPOLLET, {}};
  ::epoll_ctl(epoll.get(), EPOLL_CTL_ADD, pair.in, &event);
  stage.later([&] { pair.say("a"); });
  NOTE(::epoll_wait(epoll.get(), &event, 1, -1));
  NOTE(::epoll_pwait(epoll.get(), &event, 1, 5, nullptr));
  NOTE(::epoll_wait(pair.in, &event, 1, -1));
  stage.join();
}

ALIKE_TEST(Readiness, AMaskLetsItsSignalIn) {
  const auto handler = std::signal(SIGUSR1, [](int) {});
  sigset_t blocked;
  sigset_t before;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  ::pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const auto interrupt = [self = ::pthread_self()] { ::pthread_kill(self, SIGUSR1); };
  stage.later(interrupt);
  NOTE(::ppoll(nullptr, 0, nullptr, &before));
  stage.later(interrupt);
  NOTE(::pselect(0, nullptr, nullptr, nullptr, nullptr, &before));
  stage.later(interrupt);
  epoll_event event{};
  NOTE(::epoll_pwait(mt::UniqueFd(::epoll_create1(0)).get(), &event, 1, -1, &before));
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  std::signal(SIGUSR1, handler);
}

REAL_TEST(Readiness, PollTakesASocketObjectsDescriptor) {
  StreamPair pair;
  const mt::HookScope hooks;
  auto writer = start([&] { return pair.far.write_all("a"); });
  pollfd entry{pair.near.fd(), POLLIN, 0};
  EXPECT_EQ(::poll(&entry, 1, -1), 1);
}

VIRTUAL_TEST(Sleeps, EachLastsItsTimeOnTheSchedulersClock) {
  const mt::HookScope hooks;
  const timespec hour{3600, 0};
  const Stopwatch watch;
  EXPECT_EQ(::sleep(3600), 0);
  EXPECT_EQ(::usleep(3'600'000'000), 0);
  EXPECT_EQ(::nanosleep(&hour, nullptr), 0);
  EXPECT_EQ(::clock_nanosleep(CLOCK_MONOTONIC, 0, &hour, nullptr), 0);
  EXPECT_EQ(::thrd_sleep(&hour, nullptr), 0);
  std::this_thread::sleep_for(1h);
  EXPECT_EQ(watch.elapsed(), 6h);

  timespec then{};
  ::clock_gettime(CLOCK_REALTIME, &then);
  then.tv_sec += 3600;
  EXPECT_EQ(::clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &then, nullptr), 0);
  EXPECT_GT(watch.elapsed(), 6h + 55min);
  const timespec bad{0, 1'000'000'000};
  EXPECT_ERRNO(::nanosleep(&bad, nullptr), EINVAL);
}
