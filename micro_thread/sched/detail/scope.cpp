#include <micro_thread/sched/detail/scope.h>

#include <micro_thread/base/detail/check.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail {

bool Scope::reachable() const noexcept {
  if (scheduler_ == Scheduler::current()) return true;
  check(scheduler_->is_gone(), "a running task was used from outside its own scheduler");
  return false;
}

Result<void> Scope::start(const Job& job, const SpawnOptions& options) {
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr) return no_scheduler("spawn");
  if (size_ != 0 && scheduler_ != scheduler) return Error(Errc::wrong_scheduler, "spawn");
  return scheduler->spawn(*this, job, options);
}

Result<void> start_detached(const Job& job, const SpawnOptions& options) {
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr) return no_scheduler("spawn");
  return scheduler->spawn(scheduler->detached(), job, options);
}

MicroThread* Scope::member_above_caller() const noexcept {
  if (size_ == 0 || scheduler_ != Scheduler::current()) return nullptr;
  MicroThread* thread = &scheduler_->running();
  while (thread != nullptr && thread->scope != this)
    thread = thread->scope != nullptr ? thread->scope->owner_ : nullptr;
  return thread;
}

bool Scope::join(std::size_t remaining) noexcept {
  while (size_ > remaining) {
    if (!reachable()) return false;
    MicroThread& self = scheduler_->running();
    check(waiter_ == nullptr, "two micro-threads wait for one task");
    check(self.scope != this, "a micro-thread waits for itself");
    if (self.sees_cancel()) cancel();
    waiter_ = &self;
    wake_at_ = remaining;
    self.joining = this;
    scheduler_->park_uninterruptibly(TimePoint::max(), "join");
    self.joining = nullptr;
    waiter_ = nullptr;
  }
  return true;
}

Result<void> Scope::wait(Deadline deadline, std::size_t remaining) noexcept {
  if (size_ == 0) return {};
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr) return no_scheduler("join");
  if (scheduler != scheduler_) return Error(Errc::wrong_scheduler, "join");
  if (waiter_ != nullptr) return fail_fairly(Error(Errc::busy, "join"));
  waiter_ = &scheduler->running();
  wake_at_ = remaining;
  const Wake wake = scheduler->park(deadline.time(), "join");
  waiter_ = nullptr;
  if (size_ == 0 || wake == Wake::ready) return {};
  return wake_error(wake, "join");
}

void Scope::cancel() noexcept {
  if (size_ == 0 || cancelled_ || !reachable()) return;
  // A work list, not recursion: the tree may be deeper than a stack.
  MicroThread* pending = nullptr;
  const auto mark = [&pending](Scope& scope) {
    if (std::exchange(scope.cancelled_, true)) return;
    for (MicroThread& member : scope.members_) {
      if (!std::exchange(member.cancelled, true)) member.next_to_cancel = std::exchange(pending, &member);
    }
  };
  mark(*this);
  while (pending != nullptr) {
    MicroThread& thread = *std::exchange(pending, pending->next_to_cancel);
    if (thread.state == MicroThread::State::parked && thread.sees_cancel()) {
      scheduler_->wake(thread, Wake::cancelled);
    }
    if (thread.joining != nullptr && thread.sees_cancel()) mark(*thread.joining);
    for (Scope& below : thread.scopes) {
      if (below.shields_ == 0) mark(below);
    }
  }
}

void Scope::on_shield_end(const MicroThread& owner) noexcept {
  shields_ = std::min(shields_, owner.shields);
  if (owner.sees_cancel()) cancel();
}

}  // namespace mt::detail
