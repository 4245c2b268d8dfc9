#include <micro_thread/base/detail/unix_offset.h>

#include <random>

#include "support/test.h"

namespace {

using mt::detail::UnixOffset;

/// Two clocks, and a reader that loses the CPU in the middle of some of its readings.
struct PreemptedClocks {
  UnixOffset::Reading operator()() {
    const bool is_preempted = readings++ % period == 0;
    const auto pause = [&] {
      return time += 20ns + mt::Duration(random() % (is_preempted ? 50'000'000 : 20));
    };
    return {pause(), pause().time_since_epoch() + offset, pause()};
  }

  unsigned period = 3;
  unsigned readings = 0;
  mt::Duration offset = 500'000h;
  mt::TimePoint time{1h};
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

TEST(UnixOffset, PreemptionNeitherSkewsNorMovesIt) {
  PreemptedClocks clocks;
  UnixOffset offset;
  const mt::Duration first = offset.update(clocks);
  EXPECT_LE(std::chrono::abs(first - clocks.offset), 20ns);
  for (int count = 0; count < 10'000; ++count) ASSERT_EQ(offset.update(clocks), first);
}

TEST(UnixOffset, FollowsTheSystemClockWhenItIsSet) {
  PreemptedClocks clocks{.period = 1000};
  UnixOffset offset;
  for (const mt::Duration step : std::initializer_list<mt::Duration>{0s, 1h, -1s, 20us, -20us}) {
    clocks.offset += step;
    EXPECT_LE(std::chrono::abs(offset.update(clocks) - clocks.offset), 20ns) << step.count();
  }
}

TEST(UnixOffset, AMeasurementWithNoGoodReadingDoesNotLast) {
  PreemptedClocks clocks{.period = 1};
  UnixOffset offset;
  ASSERT_GT(std::chrono::abs(offset.update(clocks) - clocks.offset), 100us);
  clocks.period = 1000;
  EXPECT_LE(std::chrono::abs(offset.update(clocks) - clocks.offset), 20ns);
}

TEST(UnixOffset, TwoThatMeasureAtOnceGetTheSame) {
  PreemptedClocks clocks;
  UnixOffset offset;
  std::optional<mt::Duration> other;
  const mt::Duration own = offset.update([&] {
    if (!other) other = offset.update(clocks);
    return clocks();
  });
  EXPECT_EQ(own, other);
}

TEST(UnixOffset, TheProcessHasThatOfTheRealClocks) {
  const mt::Duration before = std::chrono::system_clock::now().time_since_epoch();
  const mt::Duration time = mt::now().time_since_epoch() + UnixOffset::current();
  EXPECT_GE(time, before - 1s);
  EXPECT_LE(time, std::chrono::system_clock::now().time_since_epoch() + 1s);
}

}  // namespace
