#include <micro_thread/sched/run.h>

#include <micro_thread/sched/internal/scheduler.h>

namespace mt {

void name_scheduler(std::string_view name) noexcept {
  if (const auto* scheduler = detail::Scheduler::current()) scheduler->listing().set_name(name);
}

SchedulerStats scheduler_stats() noexcept {
  const detail::Scheduler* scheduler = detail::Scheduler::current();
  return scheduler != nullptr ? scheduler->stats() : SchedulerStats();
}

detail::RunScope::RunScope(const SchedulerOptions& options) : scheduler_(Scheduler::start(options).value()) {}

detail::RunScope::~RunScope() {
  if (scheduler_ == Scheduler::current()) scheduler_->stop();  // Not so in a forked child.
}

}  // namespace mt
