// A micro-thread's birth and death.

#include <micro_thread/base/detail/check.h>
#include <micro_thread/base/internal/report.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail {
namespace {

constexpr Duration trim_period = std::chrono::seconds(1);

}  // namespace

Result<SizeClass*> Scheduler::size_class(std::size_t stack_size) {
  for (SizeClass& sizes : size_classes_) {
    if (sizes.stack_size() == stack_size) return &sizes;
  }
  if (auto valid = SizeClass::check_size(stack_size); !valid) return valid.error();
  return &size_classes_.emplace_back(stack_size, newest_);
}

Result<void> Scheduler::set_stack_size(std::size_t bytes) {
  const Result<SizeClass*> sizes = size_class(bytes);
  if (!sizes) return sizes.error();
  default_class_ = *sizes;
  return {};
}

Result<void> Scheduler::reserve(SizeClass& sizes, std::size_t count) {
  if (count > options_.max_micro_threads - std::min(stats_.micro_threads, options_.max_micro_threads)) {
    return Error(Errc::too_many_micro_threads, "spawn")
        .with_reason("see SchedulerOptions::max_micro_threads")
        .with_limit(options_.max_micro_threads);
  }
  if (sizes.warm() >= count) return {};
  return sizes.warm_up(count);
}

Result<void> Scheduler::spawn(Scope& scope, const Job& job, const SpawnOptions& options) {
  const Result<SizeClass*> sizes = options.stack_size == 0 ? default_class_ : size_class(options.stack_size);
  if (!sizes) return sizes.error();
  if (auto reserved = reserve(**sizes, 1); !reserved) return reserved;
  MicroThread& thread = launch(**sizes, scope);
  thread.job = job;
  thread.set_name(options.name);
  return {};
}

Result<void> Scheduler::spawn_inspector(const Job& job) noexcept try {
  SizeClass& sizes = **size_class(SchedulerOptions().stack_size);
  if (auto warm = sizes.warm_up(1); !warm) return warm;
  MicroThread& thread = launch(sizes, detached_);
  thread.job = job;
  thread.set_name("inspector");
  return {};
} catch (const std::bad_alloc&) {
  return Error::from_errno(ENOMEM, "spawn");
}

inline void Scheduler::enter_scope(MicroThread& thread, Scope& scope) noexcept {
  if (scope.size_++ == 0) {
    const bool joined = scope.kind_ == Scope::Kind::joined;
    scope.scheduler_ = this;
    scope.owner_ = joined ? running_ : nullptr;
    scope.shields_ = running_->shields;
    scope.cancelled_ = joined ? running_->sees_cancel() : stopping_;
    (joined ? running_->scopes : unowned_scopes_).push_back(scope);
  }
  scope.members_.push_back(thread);
  thread.scope = &scope;
}

inline void Scheduler::leave_scope(MicroThread& thread) noexcept {
  Scope& scope = *std::exchange(thread.scope, nullptr);
  thread.Link<MicroThread>::unlink();
  if (--scope.size_ == 0) scope.unlink();
  if (scope.size_ < scope.wake_below_) scope.wake_waiters();
}

// `spawn_siblings` must set the same fields.
MicroThread& Scheduler::launch(SizeClass& sizes, Scope& scope) noexcept {
  MicroThread& thread = sizes.take();
  enter_scope(thread, scope);
  thread.id = ++stats_.spawned;
  thread.spawner = in_loop_ ? nullptr : running_;
  thread.name_size = 0;
  thread.cancelled = scope.cancelled_;
  thread.deadline = TimePoint::max();
  if (scope.kind_ == Scope::Kind::joined) {
    thread.deadline = running_->deadline;
    if (running_->clock) thread.clock = running_->clock;
    if (running_->inherited_locals) thread.inherited_locals = running_->inherited_locals;
  }
  thread.resume_point = nullptr;
  ++stats_.micro_threads;
  enqueue(thread);
  return thread;
}

void Scheduler::detach(MicroThread& thread) noexcept {
  leave_scope(thread);
  enter_scope(thread, detached_);
}

void Scheduler::die_of_exception() noexcept {
  const std::string what = describe(std::current_exception());
  die(fmt::format("uncaught exception in {}: {}",
                  current_ != nullptr ? Description(*current_->running_).view() : "a micro-thread", what));
}

inline void Scheduler::run_job() noexcept {
  MicroThread& self = *running_;
  *errno_ = 0;
  try {
    self.job.run(self.job.argument, self.job.index);
  } catch (...) {
    die_of_exception();
  }
  while (self.own_locals || self.inherited_locals) {  // A local's destructor may set another.
    self.own_locals.reset();
    self.inherited_locals.reset();
  }
  check(current_ == this,
        "a micro-thread ended in a forked child, where its scheduler cannot go on; call _exit");
}

// Returns the micro-thread that runs next.
inline MicroThread& Scheduler::retire_running() noexcept {
  MicroThread& self = *running_;
  while (Scope* outliving = self.scopes.pop_front()) {  // Children whose handles were moved elsewhere.
    outliving->owner_ = nullptr;
    unowned_scopes_.push_back(*outliving);
    if (stopping_) outliving->cancel();
  }
  if (observers_ != 0) [[unlikely]]
    on_end();
  leave_scope(self);
  self.state = MicroThread::State::idle;
  if (--stats_.micro_threads == 0 && stopping_) wake(root_);
  MicroThread& next = pick_next();
  self.clock.reset();
  self.size_class->put(self);  // Only now: picking may poll, and that runs on this stack.
  if (self.size_class->warm() > options_.stack_cache && !trim_alarm_.armed()) schedule_trim();
  return next;
}

void Scheduler::thread_main(Context& context) noexcept {
  Scheduler& scheduler = *current_;
  for (auto* self = static_cast<MicroThread*>(&context);;) {
    scheduler.running_ = self;
    scheduler.run_job();
    MicroThread& next = scheduler.retire_running();
    if (next.resume_point != nullptr || next.size_class != self->size_class) {
      scheduler.prefetch_ahead();
      scheduler.switcher_.exit_to(*self, next);
    }
    scheduler.switcher_.hand_over(*self, next);
    self = &next;
  }
}

void Scheduler::schedule_trim() noexcept {
  trim_alarm_.ring = [](Alarm&) noexcept { current_->trim_stacks(); };
  timers_.arm(trim_alarm_, now() + trim_period);
}

void Scheduler::trim_stacks() noexcept {
  bool surplus = false;
  for (SizeClass& sizes : size_classes_) {
    if (!sizes.trim(options_.stack_cache)) {
      timers_.arm(trim_alarm_, recent_time_ + Duration(1));  // Goes on in the next round.
      return;
    }
    surplus = surplus || sizes.warm() > options_.stack_cache;
  }
  if (surplus) schedule_trim();
}

}  // namespace mt::detail
