#include <atomic>

#include "support/test.h"

VIRTUAL_TEST(SingleFlight, CallersOfOneKeyShareOneLoadAndNothingIsKept) {
  mt::SingleFlight<int> flights;
  int loads = 0;
  const auto get = [&](int caller) {
    return flights.run(caller % 2 == 0 ? "even" : "odd", [&] {
      const int number = ++loads;
      return mt::sleep(1s).map([&] { return number; });
    });
  };
  std::vector<int> got;
  for (const auto& one : mt::exec_all_task(upto(5), get)) got.push_back(one.value());
  EXPECT_THAT(got, ElementsAre(1, 2, 1, 2, 1));
  EXPECT_EQ(get(0), 3);
}

VIRTUAL_TEST(SingleFlight, AnErrorOrAnExceptionIsSharedToo) {
  mt::SingleFlight<void, int> flights;
  int loads = 0;
  mt::exec_all_task(upto(3), [&](int) {
    EXPECT_FAILS(
        flights.run(
            1, [&] { return ++loads, mt::sleep(1s), mt::Result<void>(mt::Error(Errc::not_found, "load")); }),
        Errc::not_found);
    const auto throws = [&] { ++loads, mt::sleep(1s), throw std::runtime_error("on purpose"); };
    EXPECT_THROW(std::ignore = flights.run(2, throws), std::runtime_error);
  });
  EXPECT_EQ(loads, 2);
}

VIRTUAL_TEST(SingleFlight, OneCallersDeadlineOrCancelFailsNoOther) {
  mt::SingleFlight<int> flights;
  int loads = 0;
  const auto get = [&](mt::Deadline deadline) {
    return start([&, deadline] {
      return flights.run("key", [&] { return ++loads, mt::sleep(10s).value(), 7; }, deadline);
    });
  };
  auto hasty = get(1s);
  auto cancelled = get({});
  auto patient = get({});
  auto late = get(5s);
  EXPECT_THROW(hasty.join(), mt::BadResult);
  mt::sleep(1s).value();
  cancelled.cancel();
  EXPECT_THROW(cancelled.join(), mt::BadResult);
  EXPECT_FAILS(late.join(), Errc::timed_out);
  EXPECT_EQ(patient.join(), 7);
  EXPECT_EQ(loads, 3);
}

VIRTUAL_TEST(SingleFlight, AfterForgetALaterCallerLoadsAfresh) {
  mt::SingleFlight<int> flights;
  int stored = 1;
  const auto get = [&] {
    return flights.run("key", [&] {
      const int seen = stored;
      return mt::sleep(10s).map([&] { return seen; });
    });
  };
  auto before = start(get);
  mt::sleep(5s).value();
  stored = 2;
  flights.forget("key");
  auto after = start(get);
  EXPECT_EQ(before.join(), 1);
  stored = 3;
  EXPECT_EQ(get(), 2);
}

TEST(SingleFlight, SchedulersShareOne) {
  mt::SingleFlight<std::string, int> flights;
  std::array<std::atomic<int>, 3> loading{};
  const auto work = [&](int caller) {
    for (int turn = 0; turn < 100; ++turn) {
      const int key = (caller + turn) % 3;
      const auto load = [&] {
        EXPECT_EQ(++loading.at(static_cast<std::size_t>(key)), 1);
        mt::yield();
        --loading.at(static_cast<std::size_t>(key));
        return std::to_string(key);
      };
      EXPECT_EQ(flights.run(key, load).value(), std::to_string(key));
    }
  };
  const auto host = [&] { mt::run([&] { mt::exec_all_task(upto(8), work); }); };
  const std::array threads{std::jthread(host), std::jthread(host), std::jthread(host)};
}
