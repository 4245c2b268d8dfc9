#include <micro_thread/sched/timer.h>

#include <micro_thread/sched/current.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail {

TimePoint next_tick(TimePoint last, Duration period) noexcept {
  const auto missed = std::max(now() - last - Duration(1), Duration::zero()) / period;
  return saturating_add(last + missed * period, period);
}

void run_timer(Deadline first, Duration period, FunctionRef<void()> callback) {
  // The second test covers a cancel that comes between the timer's firing and this micro-thread's turn.
  for (TimePoint due = first.time(); sleep_until(due) && check_interrupted();) {
    try {
      callback();
    } catch (...) {
      Scheduler::die_of_exception();
    }
    if (period == Duration::zero()) return;
    due = next_tick(due, period);
  }
}

}  // namespace mt::detail
