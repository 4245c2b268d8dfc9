// What the loop does only while something watches it: a clock, a trace, a NoPark, the hooks or a test. The
// rest of the time, all of them together cost one branch at each point. A sample of the run list's delay has
// a branch of its own, as behind a long list one is always under way.

#include <micro_thread/sched/detail/simulated_thread.h>
#include <micro_thread/sched/detail/trace_points.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail {
namespace {

constexpr Duration sample_period = std::chrono::milliseconds(10);
constexpr Duration shortest_sleep = std::chrono::microseconds(200);
constexpr std::size_t shuffle_window = 256;

TimePoint real_time() noexcept { return std::chrono::steady_clock::now(); }

WaitClass wait_class(const MicroThread& thread) noexcept {
  return thread.is_parked() ? thread.subject.counts_as() : WaitClass::other;
}

const char* ending_of(const MicroThread& thread) noexcept {
  if (thread.is_parked()) return thread.waiting_in;
  return thread.state == MicroThread::State::idle ? "end" : "yield";
}

/// A report that finds no memory goes without.
template <class Note>
void note_branch(const RunClock& clock, Note note) noexcept try {
  if (clock.branches) note(*clock.branches);
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
}

}  // namespace

bool Scheduler::on_enqueue(MicroThread& thread) noexcept {
  for (RunClock* clock = thread.clock.get(); clock != nullptr; clock = clock->outer.get()) {
    clock->on_runnable(wait_class(thread));
    if (thread.is_parked())
      note_branch(*clock, [&](BranchLog& log) { log.on_wake(thread, std::min(now(), woken_at_)); });
  }
  if (trace_ == nullptr || thread.state == MicroThread::State::runnable) return simulate(thread);
  const bool is_due = thread.is_parked() && thread.wake == Wake::timed_out;
  using enum Waker::Kind;
  thread.waker = {.time = real_time(), .kind = !in_loop_ ? micro_thread : is_due ? timer : event};
  return simulate(thread);
}

void Scheduler::wake_timed(MicroThread& thread, Wake cause, TimePoint time) noexcept {
  if (!thread.is_parked()) return;
  for (RunClock* clock = thread.clock.get(); clock != nullptr; clock = clock->outer.get())
    clock->backdate(time);
  woken_at_ = time;
  wake(thread, cause);
  woken_at_ = TimePoint::max();
}

// What a poll finds at once may have come at any time since the one before. Whoever held the scheduler
// meanwhile is to blame for that time, not the peer.
TimePoint Scheduler::events_came_at() const noexcept {
  const TimePoint polled = last_poll_ == poll_before_ ? now() : last_poll_;  // They are equal during a poll.
  return options_.virtual_time || polled - sleep_began_ > shortest_sleep ? polled : poll_before_;
}

void Scheduler::on_stop() noexcept {
  if (!may_park()) die_of_parking();
  const MicroThread& self = *running_;
  for (RunClock* clock = self.clock.get(); clock != nullptr; clock = clock->outer.get()) {
    clock->on_stop(wait_class(self));
    if (self.is_parked())
      note_branch(*clock, [&](BranchLog& log) { log.on_park(self, clock->last_reading()); });
  }
  if (trace_ != nullptr) end_slice(ending_of(self));
  if (switch_observer_ != nullptr) switch_observer_->on_stop(self);
}

void Scheduler::on_end() noexcept {
  SimulatedThread::leave(*running_);
  for (RunClock* clock = running_->clock.get(); clock != nullptr; clock = clock->outer.get())
    note_branch(*clock, [&](BranchLog& log) { log.on_end(*running_); });
}

void Scheduler::before_run() noexcept {
  if (shuffler_) move_any_to_front();
  MicroThread& next = *first_;
  for (RunClock* clock = next.clock.get(); clock != nullptr; clock = clock->outer.get()) clock->on_run();
  if (switch_observer_ != nullptr) switch_observer_->before_run(next);
  if (trace_ != nullptr) {
    const bool follows_on = slice_.end != TimePoint();  // That saves a reading of the clock.
    slice_ = {follows_on ? slice_.end : real_time(), {}, std::exchange(next.waker, {})};
  }
}

void Scheduler::record_run_delay() noexcept {
  sampled_ = nullptr;
  run_delays_.record(now() - sampled_at_);
}

// The one that is last in line waits as long as any that became runnable just now.
void Scheduler::sample_run_delay() noexcept {
  if (first_ == nullptr || sampled_ != nullptr || recent_time_ - sampled_at_ < sample_period) return;
  sampled_ = last_;
  sampled_at_ = recent_time_;
}

void Scheduler::shuffle(std::uint64_t seed) noexcept {
  is_replayable_ = true;
  if (seed == 0) return;
  if (!shuffler_) ++observers_;
  std::seed_seq spread{seed, seed >> 32U};  // Or neighbouring seeds would begin alike.
  shuffler_.emplace(spread);
}

void Scheduler::move_any_to_front() noexcept {
  std::size_t count = 0;
  for (const MicroThread* thread = first_; thread != nullptr && count < shuffle_window; thread = thread->next)
    ++count;
  if (count <= 1) return;
  MicroThread** link = &first_;
  for (std::size_t skipped = (*shuffler_)() % count; skipped != 0; --skipped) link = &(*link)->next;
  // Children start in the order of their spawning: that is promised.
  const auto is_new = [&](const MicroThread* thread) {
    return thread->resume_point == nullptr && thread != running_;
  };
  if (is_new(*link)) {
    for (link = &first_; !is_new(*link);) link = &(*link)->next;
  }
  if (link == &first_) return;
  MicroThread& chosen = *std::exchange(*link, (*link)->next);
  if (*link == nullptr) last_ = link;
  chosen.next = std::exchange(first_, &chosen);
}

void Scheduler::end_slice(const char* ending) noexcept {
  slice_.end = real_time();
  TraceEvent event{slice_.begin, slice_.end, slice_.waker, ending, running_->id};
  running_->name().copy(event.name.data(), event.name.size());
  trace_->add(event);
}

void Scheduler::follow_trace() noexcept {
  trace_epoch_ = trace_epoch.load();
  if (trace_ != nullptr) --observers_;
  trace_ = TraceRing::join(listing_);
  if (trace_ != nullptr) ++observers_;
  slice_ = {real_time(), {}, {}};
}

void trace_message(const void* mailbox, std::uint64_t position, bool sends) noexcept {
  Scheduler* scheduler = Scheduler::current();
  if (TraceRing* ring = scheduler != nullptr ? scheduler->trace() : nullptr) {
    ring->add({.begin = real_time(),
               .subject = mailbox,
               .number = position,
               .kind = sends ? TraceEvent::Kind::send : TraceEvent::Kind::receive});
  }
}

}  // namespace mt::detail
