#include <micro_thread/service/internal/service_timers.h>

#include <micro_thread/sched/timer.h>

namespace mt::detail {

TimerId ServiceTimers::add(TimePoint due, Duration period, ServiceContext::TimerCallback callback) {
  const TimerId id{++last_id_};
  timers_.emplace(std::pair(due, id), Timer{period, std::move(callback)});
  due_.emplace(id, due);
  return id;
}

void ServiceTimers::cancel(TimerId id) noexcept {
  if (const auto entry = due_.extract(id)) timers_.erase({entry.mapped(), id});
}

void ServiceTimers::fire_first(ServiceContext& context) {
  auto timer = timers_.extract(timers_.begin());  // So that the callback may cancel itself.
  auto& [due, id] = timer.key();
  const Duration period = timer.mapped().period;
  if (period == Duration::zero()) due_.erase(id);
  std::exception_ptr exception;
  try {
    timer.mapped().callback(context);
  } catch (...) {
    exception = std::current_exception();
  }
  if (const auto entry = due_.find(id); entry != due_.end()) {
    entry->second = due = next_tick(due, period);
    timers_.insert(std::move(timer));
  }
  if (exception) std::rethrow_exception(exception);
}

}  // namespace mt::detail
