#include "classic/classic.h"
#include "support/process.h"

namespace {

class Step : public IMtTask {
 public:
  explicit Step(std::function<int()> body) : body_(std::move(body)) {}
  int Process() override { return body_(); }

 private:
  std::function<int()> body_;
};

void* start_thread(std::function<void()>& body) {
  void (*entry)(void*) = [](void* argument) { (*static_cast<std::function<void()>*>(argument))(); };
  return mt_start_thread(reinterpret_cast<void*>(entry), &body);
}

int exec_all(IMtTaskList tasks) { return mt_exec_all_task(tasks); }

}  // namespace

TEST(Classic, BeforeInitNothingRuns) {
  std::function<void()> body = [] { ADD_FAILURE(); };
  mt_sleep(1'000'000);
  EXPECT_EQ(start_thread(body), nullptr);
  EXPECT_EQ(exec_all({}), -1);
  EXPECT_EQ(mt_get_msg_private(), nullptr);
}

TEST(Classic, InitAdoptsTheThreadWhichMayEndWithOthersParked) {
  const std::size_t descriptors = open_descriptors();
  std::string order;
  std::function<void()> first = [&] { order += 'a', mt_sleep(1'000'000), order += '!'; };
  std::function<void()> second = [&] { order += 'b'; };
  std::thread([&] {
    EXPECT_TRUE(mt_init_frame());
    EXPECT_NE(start_thread(first), nullptr);
    EXPECT_TRUE(mt_init_frame());
    EXPECT_NE(start_thread(second), nullptr);
    order += '-';
    mt_sleep(0);
  }).join();
  EXPECT_EQ(order, "-ab");
  EXPECT_EQ(open_descriptors(), descriptors);
}

TEST(ClassicDeathTest, AnyMicroThreadMayCallExit) {
  std::function<void()> body = [] { std::exit(7); };  // NOLINT(concurrency-mt-unsafe)
  EXPECT_EXIT((mt_init_frame(), start_thread(body), mt_sleep(60'000)), testing::ExitedWithCode(7), "");
}

VIRTUAL_TEST(Classic, ExecAllTaskStoresEachResultSkipsNullAndNests) {
  IMtTask plain;
  Step inner([] { return mt_sleep(1000), 5; });
  Step outer([&] { return exec_all({&inner}) + inner.GetResult() + 1; });
  Step failing([] { return mt_sleep(1000), -9; });
  const Stopwatch watch;
  EXPECT_EQ(exec_all({&outer, nullptr, &failing, &plain}), 0);
  EXPECT_EQ(watch.elapsed(), 1s);
  EXPECT_THAT(std::vector({outer.GetResult(), failing.GetResult(), plain.GetResult()}),
              ElementsAre(6, -9, -1));
  EXPECT_EQ(exec_all({}), 0);
}

SCHEDULER_TEST(Classic, WithTooFewStacksNoTaskRuns, .max_micro_threads = 2) {
  int runs = 0;
  Step step([&] { return ++runs; });
  EXPECT_EQ(exec_all({&step, &step, &step}), -1);
  mt_sleep(0);
  EXPECT_EQ(runs, 0);
  EXPECT_EQ(exec_all({&step, nullptr, &step}), 0);
}

REAL_TEST(Classic, PrivateDataIsSharedWithTasksButNotThreads) {
  int mine = 0;
  Step deep([&] { return mt_set_msg_private(&mine), 0; });
  Step shallow([&] { return exec_all({&deep}); });
  EXPECT_EQ(exec_all({&shallow}), 0);
  EXPECT_EQ(mt_get_msg_private(), &mine);
  void* seen = &mine;
  std::function<void()> body = [&] { seen = mt_get_msg_private(); };
  start_thread(body);
  mt_sleep(-1);
  EXPECT_EQ(seen, nullptr);
}

VIRTUAL_TEST(Classic, SleepIgnoresCancelAndDeadline) {
  const mt::DeadlineScope budget(1s);
  const Stopwatch watch;
  (void)start([] { mt_sleep(5000); });
  EXPECT_EQ(watch.elapsed(), 5s);
}

TEST(Classic, TimeIsUnixTimeAndAdvancesWithoutAYield) {
  const unsigned long long before = mt_time_ms();
  std::this_thread::sleep_for(3ms);
  EXPECT_GE(mt_time_ms(), before + 2);
  EXPECT_NEAR(static_cast<double>(before) / 1000, static_cast<double>(std::time(nullptr)), 60);
}

TEST(Classic, TheStackSizeMayBeSetBeforeInit) {
  EXPECT_TRUE(passes_in_child([] {
    mt_set_stack_size(1U << 20U);
    mt_init_frame();
    Step hungry([] {
      std::array<volatile char, 900'000> bytes{};
      return bytes[0] + 1;
    });
    EXPECT_EQ(exec_all({&hungry}) + hungry.GetResult(), 1);
  }));
}

REAL_TEST(Classic, AUseAfterForkIsLogged) {
  EXPECT_TRUE(passes_in_child([] {
    EXPECT_EQ(exec_all({}), -1);
    EXPECT_THAT(CapturedLog::take(), HasSubstr("belongs to the parent process"));
    EXPECT_TRUE(mt_init_frame());
    EXPECT_EQ(exec_all({}), 0);
  }));
}
