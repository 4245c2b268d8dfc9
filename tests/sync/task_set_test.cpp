#include <micro_thread/sync/task_set.h>

#include "support/test.h"

VIRTUAL_TEST(TaskSet, CountsAndWaitsForThoseThatAreLeft) {
  mt::TaskSet set;
  EXPECT_OK(set.wait());
  for (const auto span : {1s, 3s}) EXPECT_OK(set.spawn([span] { EXPECT_OK(mt::sleep(span)); }));
  EXPECT_EQ(set.size(), 2);
  EXPECT_FAILS(set.wait(2s), Errc::timed_out);
  EXPECT_EQ(set.size(), 1);
  EXPECT_OK(set.wait());
  EXPECT_EQ(set.size(), 0);
}

VIRTUAL_TEST(TaskSet, ItsEndCancelsAndJoinsAlsoThoseSpawnedMeanwhile) {
  int cancelled = 0;
  const auto wait = [&] { cancelled += hang().failed_with(Errc::cancelled) ? 1 : 0; };
  {
    mt::TaskSet set;
    EXPECT_OK(set.spawn([&] {
      wait();
      EXPECT_OK(set.spawn(wait));
    }));
    mt::yield();
  }
  EXPECT_EQ(cancelled, 2);
}

VIRTUAL_TEST(TaskSet, MembersInheritNoDeadlineLocalOrCancel) {
  static mt::Local<int> local(mt::Inherit::yes);
  bool slept = false;
  mt::TaskSet set;
  auto spawner = start([&] {
    const mt::DeadlineScope budget(2s);
    local.set(1);
    EXPECT_OK(set.spawn([&] {
      EXPECT_EQ(local.get(), nullptr);
      slept = mt::sleep(5s).has_value();
    }));
    EXPECT_FAILS(hang(), Errc::cancelled);
  });
  EXPECT_OK(mt::sleep(1s));
  spawner.cancel();
  EXPECT_OK(set.wait());
  EXPECT_TRUE(slept);
}

VIRTUAL_TEST(TaskSet, AMembersCapturesGoWhenItEnds) {
  const auto token = std::make_shared<int>();
  mt::TaskSet set;
  EXPECT_OK(set.spawn([token] { EXPECT_EQ(mt::current_name(), "member"); }, {.name = "member"}));
  EXPECT_OK(set.wait());
  EXPECT_EQ(token.use_count(), 1);
}

VIRTUAL_TEST(TaskSet, ServesAgainAfterACancel) {
  mt::TaskSet set;
  EXPECT_OK(set.spawn([] { EXPECT_FAILS(hang(), Errc::cancelled); }));
  set.cancel_and_join();
  EXPECT_OK(set.spawn([] { EXPECT_OK(mt::sleep(1s)); }));
  EXPECT_OK(set.wait());
}
