#pragma once

#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail {

// The first child is launched as any is. The others are copies of it, made with all that they share in
// registers. They are already chained as the run list needs, since the idle list uses the same link.
template <class NextIndex>
void Scheduler::spawn_siblings(Scope& scope, Job job, std::size_t count, NextIndex next_index) noexcept {
  const MicroThread* first = nullptr;
  for (; count != 0 && (first == nullptr || observers_ != 0 || first->clock); --count) {
    MicroThread& thread = launch(*default_class_, scope);
    thread.job = {job.run, job.argument, next_index()};
    first = &thread;
  }
  if (count == 0) return;

  const MicroThread* const spawner = first->spawner;
  const bool cancelled = first->cancelled;
  const TimePoint deadline = first->deadline;
  LocalValues* const locals = first->inherited_locals.get();
  std::uint64_t id = std::exchange(stats_.spawned, stats_.spawned + count);
  stats_.micro_threads += count;
  scope.size_ += count;
  const auto [head, tail] = default_class_->take(count, [&](MicroThread& thread) {
    scope.members_.push_back(thread);
    thread.scope = &scope;
    thread.id = ++id;
    thread.spawner = spawner;
    thread.state = MicroThread::State::runnable;
    thread.cancelled = cancelled;
    thread.name_size = 0;
    thread.deadline = deadline;
    if (locals != nullptr) thread.inherited_locals = locals;
    thread.resume_point = nullptr;
    thread.job = {job.run, job.argument, next_index()};
  });
  *std::exchange(last_, &tail->next) = head;
}

}  // namespace mt::detail
