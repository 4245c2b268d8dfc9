#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>

#include "support/test.h"

namespace {

template <class... Key>
int tokens_in(const mt::RateLimiter& limiter, const Key&... key) {
  int count = 0;
  while (limiter.try_acquire(key...)) ++count;
  return count;
}

}  // namespace

VIRTUAL_TEST(RateLimiter, ItFillsAtItsRateUpToItsBurst) {
  const mt::RateLimiter limiter({.per_second = 10, .burst = 5});
  EXPECT_EQ(tokens_in(limiter), 5);
  mt::sleep(299ms).value();
  EXPECT_FALSE(limiter.try_acquire(3));
  EXPECT_EQ(tokens_in(limiter), 2);
  mt::sleep(1h).value();
  EXPECT_EQ(tokens_in(limiter), 5);
  EXPECT_EQ(tokens_in(mt::RateLimiter({.per_second = 7})), 7);
  EXPECT_EQ(tokens_in(mt::RateLimiter({.per_second = 0.01})), 1);
}

VIRTUAL_TEST(RateLimiter, WaitersGoInOrderAndOneWhoCannotMakeItFailsAtOnce) {
  const mt::RateLimiter limiter({.per_second = 1, .max_wait = 3s});
  const Stopwatch watch;
  const auto times = mt::exec_all_task(
      upto(5), [&](int) { return limiter.acquire().map([&] { return watch.elapsed() / 1s; }); });
  for (const int caller : upto(4)) EXPECT_EQ(times.at(static_cast<std::size_t>(caller)), caller);
  EXPECT_FAILS(times.back(), Errc::full);
  EXPECT_FAILS(limiter.acquire(1, 900ms), Errc::timed_out);
  EXPECT_FAILS(limiter.acquire(2), Errc::too_large);
  auto cancelled = start([&] { return limiter.acquire(); });
  mt::yield();
  cancelled.cancel();
  EXPECT_FAILS(cancelled.join(), Errc::cancelled);
  EXPECT_OK(limiter.acquire());
  EXPECT_EQ(watch.elapsed(), 4s);
}

VIRTUAL_TEST(RateLimiter, EachKeyHasItsOwnBucketAndOldKeysMakeRoom) {
  const mt::RateLimiter limiter({.per_second = 1, .burst = 2, .max_keys = 200});
  for (const int round : upto(20)) {
    for (const int user : upto(100)) ASSERT_EQ(tokens_in(limiter, fmt::format("{} {}", round, user)), 2);
    mt::sleep(2s).value();
  }
  for (const int user : upto(5000)) ASSERT_LE(tokens_in(limiter, std::to_string(user)), 2);
  for (const int user : upto(5000)) ASSERT_EQ(tokens_in(limiter, std::to_string(user)), 0);
  EXPECT_EQ(tokens_in(limiter), 2);
}

VIRTUAL_TEST(RateLimiter, ANewRateTakesEffectAtOnceAndABadOneNever) {
  const mt::RateLimiter limiter({.per_second = 0.001, .burst = 4});
  EXPECT_EQ(tokens_in(limiter) + tokens_in(limiter, "key"), 8);
  ASSERT_OK(limiter.set_rate(100, 4));
  for (const double rate : {0.0, -1.0, std::nan(""), 1e10, 1e-12}) {
    EXPECT_FAILS(limiter.set_rate(rate), std::errc::invalid_argument);
    EXPECT_THROW(mt::RateLimiter({.per_second = rate}), mt::BadResult);
  }
  EXPECT_EQ(tokens_in(limiter), 0);
  mt::sleep(30ms).value();
  EXPECT_EQ(tokens_in(limiter) + tokens_in(limiter, "key"), 6);
}

TEST(RateLimiter, ThreadsAndForkedProcessesShareIt) {
  const mt::RateLimiter limiter({.per_second = 0.001, .burst = 20'000});
  const pid_t child = ::fork();
  if (child == 0) ::_exit(limiter.try_acquire(5000) && limiter.try_acquire("key", 19'999) ? 0 : 1);
  int status = 1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  std::atomic<int> taken = 0;
  const auto take = [&] { taken += tokens_in(limiter); };
  std::ignore = std::array{std::jthread(take), std::jthread(take), std::jthread(take)};
  EXPECT_EQ(taken, 15'000);
  EXPECT_EQ(tokens_in(limiter, "key"), 1);
}
