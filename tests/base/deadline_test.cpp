#include <cmath>

#include "support/test.h"

TEST(Deadline, SaturatesInPlaceOfWrapping) {
  EXPECT_TRUE(mt::Deadline(std::chrono::hours::max()).is_never());
  EXPECT_TRUE(mt::Deadline(mt::Duration::max()).is_never());
  EXPECT_TRUE(mt::Deadline(std::chrono::duration<double>(INFINITY)).is_never());
  EXPECT_TRUE(mt::Deadline(std::chrono::duration<std::uint64_t, std::milli>::max()).is_never());
  EXPECT_TRUE(mt::Deadline(std::chrono::hours::min()).passed());
  EXPECT_TRUE(mt::Deadline(mt::TimePoint::min()).passed());
  EXPECT_EQ(mt::Deadline(mt::TimePoint::min()).remaining(), 0ns);
}

VIRTUAL_TEST(Deadline, RoundsUpAndCountsFromItsMaking) {
  EXPECT_EQ(mt::Deadline(std::chrono::duration<double, std::nano>(0.5)).remaining(), 1ns);
  const mt::Deadline deadline = 5s;
  mt::sleep(2s);
  EXPECT_EQ(deadline.remaining(), 3s);
}
