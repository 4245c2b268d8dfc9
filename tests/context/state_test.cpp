// What each micro-thread keeps for itself across a switch.

#include <cfenv>

#include "support/test.h"

VIRTUAL_TEST(Exceptions, EachRethrowsItsOwnAfterSleepingInCatch) {
  const auto rethrown = [](int value, mt::Duration nap) {
    try {
      try {
        throw value;
      } catch (...) {
        mt::sleep(nap);
        throw;
      }
    } catch (int caught) {
      return caught;
    }
  };
  const auto [first, second, bystander] =
      mt::exec_all_task([&] { return rethrown(1, 1ms); }, [&] { return rethrown(2, 2ms); },
                        [] { return std::current_exception() != nullptr; });
  EXPECT_EQ(first.value(), 1);
  EXPECT_EQ(second.value(), 2);
  EXPECT_FALSE(bystander.value());
}

VIRTUAL_TEST(Exceptions, UnwindingMaySleep) {
  struct Napper {
    mt::Duration nap;
    ~Napper() {
      mt::sleep(nap);
      EXPECT_EQ(std::uncaught_exceptions(), 1);
    }
  };
  const auto caught = [](int value, mt::Duration nap) {
    try {
      const Napper napper{nap};
      throw value;
    } catch (int thrown) {
      return thrown;
    }
  };
  const auto [first, second, in_flight] =
      mt::exec_all_task([&] { return caught(1, 1ms); }, [&] { return caught(2, 2ms); },
                        [] { return std::uncaught_exceptions(); });
  EXPECT_EQ(first.value(), 1);
  EXPECT_EQ(second.value(), 2);
  EXPECT_EQ(in_flight.value(), 0);
}

REAL_TEST(Errno, SurvivesTheLoopsOwnSystemCalls) {
  mt::exec_all_task(upto(100), [](int own) {
    errno = own;
    mt::sleep(1ms);
    EXPECT_EQ(errno, own);
  });
}

REAL_TEST(FloatingPoint, RoundingModeStaysWithItsMicroThread) {
  mt::exec_all_task(std::array{FE_UPWARD, FE_DOWNWARD}, [](int mode) {
    EXPECT_EQ(std::fegetround(), FE_TONEAREST);
    std::fesetround(mode);
    mt::yield();
    EXPECT_EQ(std::fegetround(), mode);
  });
  mt::exec_all_task(upto(2), [](int) {  // The second starts on the first's stack.
    EXPECT_EQ(std::fegetround(), FE_TONEAREST);
    std::fesetround(FE_UPWARD);
  });
}
