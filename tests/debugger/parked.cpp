// Aborts with a few micro-threads parked.

#include <micro_thread/sched/current.h>
#include <micro_thread/sched/run.h>
#include <micro_thread/sched/task.h>

namespace {

[[gnu::noinline]] void wait_for_the_ferry() { mt::sleep_until(mt::Deadline::never()).value(); }
[[gnu::noinline]] void cross_the_river() { mt::spawn(wait_for_the_ferry, {.name = "passenger"})->join(); }
[[gnu::noinline]] void sink() {
  mt::yield();
  std::abort();
}

}  // namespace

int main() {
  return mt::run([] {
    mt::name_scheduler("harbour");
    const auto first = mt::spawn(cross_the_river, {.name = "trip"});
    const auto second = mt::spawn(cross_the_river, {.name = "trip"});
    mt::spawn(sink, {.name = "wreck"})->join();
  });
}
