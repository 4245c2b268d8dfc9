#include <random>

#include "support/test.h"

namespace {

/// Numbers its resources from 1, and counts those that exist.
struct Workshop {
  using Pool = mt::ResourcePool<std::shared_ptr<int>>;

  [[nodiscard]] std::function<mt::Result<std::shared_ptr<int>>()> maker() {
    return [this]() -> mt::Result<std::shared_ptr<int>> {
      if (auto slept = mt::sleep(takes); !slept) return slept.error();
      if (failures_to_come > 0 && failures_to_come-- > 0) return mt::Error(Errc::not_found, "make");
      most = std::max(most, ++alive);
      return std::shared_ptr<int>(new int(++made), [this](const int* number) {
        --alive;
        delete number;
      });
    };
  }

  mt::Duration takes = 1s;
  int failures_to_come = 0;
  int made = 0;
  int alive = 0;
  int most = 0;
};

}  // namespace

VIRTUAL_TEST(ResourcePool, CallersAreServedInOrderInsideBothBounds) {
  Workshop shop;
  Workshop::Pool pool(shop.maker(), {.max_size = 2, .max_waiters = 3});
  std::vector<int> served;
  const auto outcomes = mt::exec_all_task(upto(6), [&](int caller) -> mt::Result<void> {
    const auto lease = pool.acquire();
    if (!lease) return lease.error();
    served.push_back(caller);
    return mt::sleep(1s);
  });
  EXPECT_THAT(served, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_FAILS(outcomes.back(), Errc::full);
  EXPECT_EQ(shop.made, 2);
}

VIRTUAL_TEST(ResourcePool, WhatIsBeingMadeForACallerWhoGivesUpServesTheNext) {
  Workshop shop;
  Workshop::Pool pool(shop.maker());
  EXPECT_FAILS(pool.acquire(600ms), Errc::timed_out);
  EXPECT_EQ(**pool.acquire(600ms).value(), 1);
  EXPECT_EQ(shop.made, 1);
}

VIRTUAL_TEST(ResourcePool, AFailureToMakeOneFailsOneCaller) {
  Workshop shop{.failures_to_come = 1};
  Workshop::Pool pool(shop.maker(), {.max_size = 1});
  const auto outcomes = mt::exec_all_task(upto(2), [&](int) { return pool.acquire().map([](auto&&) {}); });
  EXPECT_FAILS(outcomes[0], Errc::not_found);
  EXPECT_OK(outcomes[1]);
  mt::ResourcePool<int> throwing([]() -> mt::Result<int> { throw std::runtime_error("on purpose"); });
  EXPECT_THROW(std::ignore = throwing.acquire(), std::runtime_error);
}

VIRTUAL_TEST(ResourcePool, UnhealthyIdleAndHalfUsedOnesAreDestroyed) {
  Workshop shop;
  Workshop::Pool pool(shop.maker(), {.idle_timeout = 1min},
                      [](auto&, mt::Duration idle_for) { return idle_for < 10s; });
  const auto next = [&] { return **pool.acquire().value(); };
  EXPECT_EQ(next(), 1);
  EXPECT_EQ(next(), 1);
  mt::sleep(10s).value();
  EXPECT_EQ(next(), 2);
  {
    const mt::DeadlineScope budget(1s);
    const auto lease = pool.acquire().value();
    std::ignore = hang();
  }
  EXPECT_EQ(next(), 3);
  mt::sleep(59s).value();
  EXPECT_EQ(shop.alive, 1);
  mt::sleep(2s).value();
  EXPECT_EQ(shop.alive, 0);
}

VIRTUAL_TEST(ResourcePool, DestroyingItFailsWaitersAndALeaseOutlivesIt) {
  Workshop shop;
  std::optional<Workshop::Pool> pool(std::in_place, shop.maker(), mt::ResourcePoolOptions{.max_size = 1});
  auto lease = pool->acquire().value();
  auto waiter = start([&] { return pool->acquire(); });
  mt::yield();
  pool.reset();
  EXPECT_FAILS(waiter.join(), Errc::closed);
  EXPECT_EQ(**lease, 1);
  lease.release();
  EXPECT_EQ(shop.alive, 0);
}

MT_TEST(ResourcePool, NoneIsSharedOrLostWhateverTheCallersDo, .runs = 20) {
  Workshop shop{.takes = 3ms, .failures_to_come = 5};
  Workshop::Pool pool(shop.maker(), {.max_size = 3},
                      [](auto& number, mt::Duration) { return mt::sleep(1ms) && *number % 4 != 0; });
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  mt::exec_all_task(upto(12), [&](int) {
    for (int turn = 0; turn < 20; ++turn) {
      auto lease = pool.acquire(random() % 20 * 1ms);
      if (random() % 30 == 0) pool.clear();
      if (!lease) continue;
      const std::shared_ptr<int> mine = **lease;
      mt::sleep(random() % 3 * 1ms).value();
      EXPECT_EQ(mine.use_count(), 2);
    }
  });
  EXPECT_EQ(shop.most, 3);
  mt::sleep(1s).value();
  EXPECT_EQ(pool.stats().in_use + pool.stats().waiting + pool.stats().making, 0);
  EXPECT_EQ(pool.stats().idle, shop.alive);
}

TEST(ResourcePool, ShieldedCleanUpGetsOneWhileTheSchedulerStops) {
  Workshop shop{.takes = 1ms};
  Workshop::Pool pool(shop.maker());
  int number = 0;
  mt::run([&] {
    ASSERT_OK(pool.acquire());
    ASSERT_OK(mt::spawn_detached([&] {
      std::ignore = hang();
      const mt::Shield clean_up;
      number = **pool.acquire().value();
    }));
  });
  EXPECT_EQ(number, 2);
  EXPECT_EQ(shop.alive, 0);
}

TEST(ResourcePool, ItBelongsToOneSchedulerAtATime) {
  mt::ResourcePool<int> pool([] { return mt::Result<int>(7); });
  for (int run = 0; run < 2; ++run) {
    mt::run([&] {
      EXPECT_EQ(*pool.acquire().value(), 7);
      std::thread([&] { mt::run([&] { EXPECT_FAILS(pool.acquire(), Errc::wrong_scheduler); }); }).join();
    });
  }
}
