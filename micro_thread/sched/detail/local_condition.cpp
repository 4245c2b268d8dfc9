#include <micro_thread/sched/detail/local_condition.h>

#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail {

Result<void> LocalCondition::wait(const char* what, Deadline deadline, const Subject* subject) noexcept {
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr) return no_scheduler(what);
  Waiter waiter;
  waiter.thread = &scheduler->running();
  waiters_.push_back(waiter);
  const Wake wake = scheduler->park(deadline.time(), what, subject != nullptr ? *subject : Subject());
  waiter.unlink();
  if (wake != Wake::ready) return wake_error(wake, what);
  return {};
}

void LocalCondition::wake_all() noexcept {
  Scheduler* scheduler = Scheduler::current();
  while (const Waiter* waiter = waiters_.pop_front()) {
    if (scheduler != nullptr) scheduler->wake_for_event(*waiter->thread);
  }
}

Result<void> begin_local_call(const char* step, Deadline deadline) noexcept {
  return begin_timed_wait(deadline, step);
}

}  // namespace mt::detail
