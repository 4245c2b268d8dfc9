#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "processes/peers.h"

namespace {

using mt::ChildContext;
using mt::SchedulerProcesses;

std::vector<int> usable_cpus() {
  cpu_set_t set;
  ::sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cpus;
  for (const int cpu : upto(CPU_SETSIZE)) {
    if (CPU_ISSET(static_cast<std::size_t>(cpu), &set)) cpus.push_back(cpu);
  }
  return cpus;
}

/// Holds the thread, so that its scheduler can do nothing.
int block_the_thread() { return static_cast<int>(::sleep(60)); }

void exercise_exit_codes_and_restart() {
  const auto log = make_mailbox();
  auto lines = log.open_receiver().value();
  auto processes = SchedulerProcesses::start(
                       [&](ChildContext& context) {
                         if (context.index == 0) {
                           static const auto sender = log.open_sender().value();
                           mt::set_log_sink([](std::string_view line) { (void)sender.try_send(line); });
                           throw std::runtime_error("on purpose");
                         }
                         if (context.index == 2) context.stopping.wait().value();
                         return 40 + static_cast<int>(context.index);
                       },
                       {.count = 3})
                       .value();
  EXPECT_EQ(processes.wait(0).value().exit_code, 1);
  EXPECT_THAT(std::string(lines.try_receive().value().bytes()), HasSubstr("on purpose"));
  EXPECT_EQ(processes.wait(1).value().exit_code, 41);
  EXPECT_FAILS(processes.wait(2, 1ms), Errc::timed_out);
  EXPECT_FAILS(processes.restart(2), Errc::busy);
  const pid_t first = processes.pid(2);
  ::kill(first, SIGKILL);
  EXPECT_EQ(processes.wait(2).value().signal, SIGKILL);
  EXPECT_OK(processes.restart(2));
  EXPECT_NE(processes.pid(2), first);
  EXPECT_OK(processes.stop(30s));
  EXPECT_EQ(processes.wait(2).value().exit_code, 42);
  EXPECT_FAILS(processes.restart(2), Errc::closed);
}

}  // namespace

TEST(SchedulerProcesses, WaitsRestartsAndDrainsFromAPlainThread) { exercise_exit_codes_and_restart(); }

REAL_TEST(SchedulerProcesses, WaitsRestartsAndDrainsFromAMicroThread) {
  start(exercise_exit_codes_and_restart).join();
}

TEST(SchedulerProcesses, PinsToEachAllowedCpuInTurn) {
  const std::vector<int> cpus = usable_cpus();
  auto processes = SchedulerProcesses::start(
                       [&](ChildContext& context) {
                         return usable_cpus() == std::vector{cpus[context.index % cpus.size()]} ? 0 : 2;
                       },
                       {.count = 3, .pin = true})
                       .value();
  for (std::size_t index = 0; index < 3; ++index) EXPECT_EQ(processes.wait(index).value().exit_code, 0);
}

TEST(SchedulerProcesses, APinnedChildsOwnThreadsUseEveryCpu) {
  const std::vector<int> cpus = usable_cpus();
  const auto body = [&](ChildContext&) {
    if (mt::available_cpus() != cpus) return 2;
    return mt::offload(usable_cpus).value() == cpus ? 0 : 3;
  };
  auto processes = SchedulerProcesses::start(body, {.count = 1, .pin = true}).value();
  EXPECT_EQ(processes.wait(0).value().exit_code, 0);
}

TEST(SchedulerProcesses, RefusesACpuThatIsNotAllowed) {
  const int other = usable_cpus().back() + 1;
  EXPECT_THAT(outcome(SchedulerProcesses::start([](ChildContext&) { return 0; }, {.cpus = {other}})),
              testing::AllOf(HasSubstr(fmt::format("pin to CPU {}", other)), HasSubstr("may not use it")));
}

REAL_TEST(SchedulerProcesses, StopCancelsABodyThatDoesNotDrain) {
  auto processes =
      SchedulerProcesses::start([](ChildContext&) { return hang().failed_with(Errc::cancelled) ? 7 : 8; },
                                {.count = 1})
          .value();
  EXPECT_FAILS(processes.stop(1ms), Errc::timed_out);
  EXPECT_EQ(processes.wait(0).value().exit_code, 7);
}

REAL_TEST(SchedulerProcesses, StopKillsAStuckChild) {
  auto processes = SchedulerProcesses::start([](ChildContext&) { return block_the_thread(); },
                                             {.count = 1, .scheduler = {.stop_timeout = 10ms}})
                       .value();
  EXPECT_FAILS(processes.stop(1ms), Errc::timed_out);
  EXPECT_EQ(processes.wait(0).value().signal, SIGKILL);
}

REAL_TEST(SchedulerProcesses, DestructionReapsTheChildren) {
  const pid_t pid = Peer([] { (void)hang(); }).pid();
  EXPECT_EQ(::waitpid(pid, nullptr, WNOHANG), -1);
}

TEST(SchedulerProcesses, EvenStuckChildrenEndWithAParentThatIsKilledAtOnce) {
  EXPECT_TRUE(passes_in_child([] {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    constexpr int rounds = 10;
    for (int round = 0; round < rounds; ++round) {
      EXPECT_FALSE(passes_in_child([] {
        const auto processes =
            SchedulerProcesses::start([](ChildContext&) { return block_the_thread(); }, {.count = 2});
        ::kill(::getpid(), SIGKILL);
      }));
    }
    int ended = 0;
    mt::run([&] {
      EXPECT_TRUE(eventually([&] {
        while (::waitpid(-1, nullptr, WNOHANG) > 0) ++ended;
        return ended == 2 * rounds;
      }));
    });
  }));
}

TEST(SchedulerProcesses, AChildCannotStopAnotherSetThatItInherited) {
  auto first = SchedulerProcesses::start([](ChildContext&) { return hang() ? 0 : 7; }, {.count = 1}).value();
  EXPECT_TRUE(Peer([&] {
                EXPECT_FAILS(first.stop(0s), Errc::forked);
                EXPECT_FAILS(first.wait(0), Errc::forked);
                EXPECT_FAILS(first.restart(0), Errc::forked);
              }).passes());
  EXPECT_FAILS(first.wait(0, 1ms), Errc::timed_out);
}
