// No loop of calls may keep the scheduler from its timers, whether the calls succeed at once or fail at once.

#include "client/calls.h"

namespace {

void expect_a_sleeper_to_wake_during(const std::function<void()>& call) {
  const auto gives_up = std::chrono::steady_clock::now() + 20s;
  bool woke = false;
  const mt::Timer sleeper = mt::after(5ms, [&] { woke = true; }).value();
  while (!woke) {
    ASSERT_LT(std::chrono::steady_clock::now(), gives_up);
    call();
  }
}

}  // namespace

REAL_TEST(Fairness, CallsThatSucceedAtOnce) {
  mt::Event open;
  open.set();
  expect_a_sleeper_to_wake_during([&] { EXPECT_OK(open.wait()); });
  mt::Mutex mutex;
  expect_a_sleeper_to_wake_during([&] { const std::lock_guard lock(mutex); });
  expect_a_sleeper_to_wake_during([] { mt::exec_all_task(upto(0), [](int) {}); });
}

REAL_TEST(Fairness, CallsThatFailAtOnce) {
  const mt::Endpoint nobody = abstract_address();
  expect_a_sleeper_to_wake_during([&] { (void)mt::connect(nobody); });
  expect_a_sleeper_to_wake_during([&] { (void)mt::tcp_send(nobody, "x"); });
  expect_a_sleeper_to_wake_during([] { (void)mt::Listener().accept(); });
  expect_a_sleeper_to_wake_during([] { (void)mt::wait_readable(-1); });
}

REAL_TEST(Fairness, CallsThatAreCancelled) {
  (void)start([] {
    expect_a_sleeper_to_wake_during([] { mt::sleep(1s); });
    expect_a_sleeper_to_wake_during([] { (void)mt::tcp_send(any_port(), "x"); });
    expect_a_sleeper_to_wake_during([] { mt::exec_all_task(hang); });
  });
}

REAL_TEST(Fairness, CallsThatPollForAFreshPool) {
  const mt::Listener never_accepts = mt::listen(any_port()).value();
  expect_a_sleeper_to_wake_during([&] {
    std::this_thread::sleep_for(300us);
    EXPECT_OK(mt::tcp_send(never_accepts.local(), "x"));
    mt::yield();
  });
}

REAL_TEST(Fairness, FramesThatAreAlreadyRead) {
  StreamPair pair;
  EXPECT_OK(pair.near.write_all(std::string(1000, '\n')));
  mt::FrameReader reader(pair.far, mt::framing::line());
  EXPECT_OK(reader.next());
  const auto other = start([] {});
  for (int frames = 0; frames < 100; ++frames) EXPECT_OK(reader.next());
  EXPECT_TRUE(other.done());
}
