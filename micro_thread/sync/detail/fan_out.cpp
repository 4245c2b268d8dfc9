#include <micro_thread/sync/detail/fan_out.h>

#include <micro_thread/sync/internal/crew.h>

namespace mt::detail {
namespace {

/// Parks until one more task may start, or says why none may.
Result<void> wait_for_turn(Scheduler& scheduler, Crew& crew, std::size_t max_parallel) {
  if (max_parallel != 0) crew.wait_until_at_most(max_parallel - 1);
  const MicroThread& self = scheduler.running();
  if (self.sees_cancel()) return Error(Errc::cancelled, "start a task");
  if (self.deadline <= scheduler.recent_time()) return Error(Errc::timed_out, "start a task");
  return scheduler.reserve(1);
}

}  // namespace

void fan_out(std::size_t count, std::size_t max_parallel, FunctionRef<void(std::size_t)> run,
             FunctionRef<void(std::size_t, const Error&)> skip) {
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr) {
    for (std::size_t index = 0; index < count; ++index) skip(index, no_scheduler("start a task"));
    return;
  }
  Crew crew(*scheduler, run);
  for (std::size_t index = 0; index < count; ++index) {
    if (const Result<void> turn = wait_for_turn(*scheduler, crew, max_parallel)) {
      crew.start(index);
    } else {
      skip(index, turn.error());
    }
  }
  if (crew.idle()) scheduler->yield_if_greedy();
  crew.join();
}

}  // namespace mt::detail
