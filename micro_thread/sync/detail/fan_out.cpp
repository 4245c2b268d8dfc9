#include <micro_thread/sync/detail/fan_out.h>

#include <micro_thread/sync/internal/fan_out_children.h>

namespace mt::detail {
namespace {

/// Makes sure that `count` more tasks may start, or says why not.
Result<void> admit(Scheduler& scheduler, std::size_t count) {
  const MicroThread& self = scheduler.running();
  if (self.sees_cancel()) return Error(Errc::cancelled, "start a task");
  if (self.deadline <= scheduler.recent_time()) return Error(Errc::timed_out, "start a task");
  return scheduler.reserve(count);
}

}  // namespace

void fan_out(std::size_t count, std::size_t max_parallel, FunctionRef<void(std::size_t)> run,
             FunctionRef<void(std::size_t, const Error&)> skip) {
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr) {
    for (std::size_t index = 0; index < count; ++index) skip(index, no_scheduler("start a task"));
    return;
  }
  FanOutChildren children(*scheduler, run);
  std::size_t index = 0;
  if (max_parallel == 0 && admit(*scheduler, count)) {
    children.start_many(count, [next = std::size_t{0}]() mutable { return next++; });
    index = count;
  }
  for (; index < count; ++index) {
    if (max_parallel != 0) children.wait_until_at_most(max_parallel - 1);
    if (const Result<void> turn = admit(*scheduler, 1)) {
      children.start(index);
    } else {
      skip(index, turn.error());
    }
  }
  if (children.idle()) scheduler->yield_if_greedy();
  children.join();
}

}  // namespace mt::detail
