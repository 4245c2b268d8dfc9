#include <micro_thread/sched/current.h>
#include <micro_thread/testing/test.h>

MT_TEST(Kit, AnHourPasses) {
  const mt::TimePoint start = mt::now();
  ASSERT_TRUE(mt::sleep(std::chrono::hours(1)));
  EXPECT_EQ(mt::now() - start, std::chrono::hours(1));
}
