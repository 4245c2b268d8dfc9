#include <micro_thread/diag/time_split.h>

#include <micro_thread/base/internal/report.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt {

using namespace detail;

TimeSplit::TimeSplit() {
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr) throw BadResult(no_scheduler("split the time"));
  RunClock::Pointer& own = scheduler->running().clock;
  const RunClock::Pointer clock = scheduler->new_clock(own ? own->owner() : nullptr);
  clock->branches = std::make_unique<BranchLog>();
  clock->outer = std::exchange(own, clock);
  clock_ = clock.get();
}

TimeSplit::~TimeSplit() {
  if (Scheduler* scheduler = Scheduler::current())
    scheduler->running().clock = clock_->outer;  // Unless forked.
}

TimeReport TimeSplit::report() const {
  const RunClock::Times& times = clock_->read();
  const BranchLog::Branch& own = clock_->branches->of(Scheduler::current()->running());
  return {.running = times.running,
          .ready = times.ready,
          .pool = times.in_pool,
          .backend = times.in_backend,
          .other = times.parked - times.in_pool - times.in_backend,
          .longest_wait = own.wait.text,
          .last_branch = own.join.text};
}

std::string to_text(const TimeReport& report) {
  std::string line = fmt::format(
      "{}: {} running, {} waiting to run, {} for a pooled connection, {} for a backend, {} in other waits",
      duration_text(report.total()), duration_text(report.running), duration_text(report.ready),
      duration_text(report.pool), duration_text(report.backend), duration_text(report.other));
  if (!report.longest_wait.empty()) line += "; longest wait: " + report.longest_wait;
  if (!report.last_branch.empty()) line += "; last branch: " + report.last_branch;
  return line;
}

}  // namespace mt
