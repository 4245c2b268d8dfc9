// The loop: who runs next, and when the scheduler turns to I/O and timers.

#include <micro_thread/sched/internal/scheduler.h>

#include <micro_thread/base/detail/check.h>

#include <climits>

namespace mt::detail {
namespace {

using namespace std::chrono_literals;

// While micro-threads stay runnable, a round ends after about this long.
constexpr Duration poll_interval = 100us;
// A clock read costs several switches, so only one switch in up to this many pays for it.
constexpr unsigned max_switches_per_check = 32;
// A scheduler that spins for letters still polls this often.
constexpr Duration spin_poll_interval = 20us;
constexpr Duration linger_time = 700ns;
// Bounds the reads of a burst of events in one round.
constexpr int max_polls_per_round = 64;

class Raised {
 public:
  explicit Raised(bool& flag) noexcept : flag_(flag), before_(std::exchange(flag, true)) {}
  Raised(const Raised&) = delete;
  Raised& operator=(const Raised&) = delete;
  ~Raised() { flag_ = before_; }

 private:
  bool& flag_;
  bool before_;
};

}  // namespace

inline void Scheduler::run_others() noexcept {
  MicroThread& self = *running_;
  const int saved_errno = *errno_;
  MicroThread& next = pick_next();
  if (&next != &self) {
    prefetch_ahead();
    switcher_.switch_to(self, next);
    running_ = &self;  // On arrival, so that a fault in the switch is blamed on the stack that it hit.
  }
  *errno_ = saved_errno;
}

void Scheduler::yield() noexcept {
  if (running_alone()) switches_to_check_ = 1;  // Then events are all that it can be yielding to.
  enqueue(*running_);
  run_others();
}

void Scheduler::yield_if_allowed() noexcept {
  if (may_park()) yield();
}

void Scheduler::die_of_parking() const noexcept {
  const std::string deed =
      running_->is_parked() ? fmt::format("waited in \"{}\"", running_->waiting_in) : "yielded";
  if (park_ban.function != nullptr) die(fmt::format("{} must not park, but it {}", park_ban.function, deed));
  die(
      fmt::format("a function that the scheduler's loop calls, such as a BufferedStream::Observer's, must "
                  "not park, but one {}",
                  deed));
}

Wake Scheduler::suspend(MicroThread::State state, TimePoint deadline, const char* what,
                        Subject subject) noexcept {
  MicroThread& self = *running_;
  self.state = state;
  self.waiting_in = what;
  self.subject = subject;
  self.parked_at = recent_time_;
  if (deadline != TimePoint::max()) {
    self.ring = [](Alarm& alarm) noexcept {
      current_->wake_since(static_cast<MicroThread&>(alarm), Wake::timed_out,
                           TimePoint(Duration(alarm.when)));
    };
    timers_.arm(self, deadline);
  }
  run_others();
  return self.wake;
}

void Scheduler::serve_events() noexcept {
  if (in_loop_) [[unlikely]]
    die_of_parking();
  const Raised serving(in_loop_);
  // A switch from inside the loop then comes to the check above, so that no other switch pays for it.
  const unsigned switches_left = std::exchange(switches_to_check_, 1);
  if (trace() != nullptr) slice_.end = {};
  if (first_ == nullptr) {
    run_hooks();
    inbox_.deliver_all();
    if (first_ == nullptr && spin_.should_spin()) spin_for_letters();
    // What those woke can run without a poll, but this counts towards the next one.
    if (first_ != nullptr && switches_left != 1) {
      switches_to_check_ = switches_left - 1;
      return;
    }
  }
  if (first_ == nullptr || poll_is_due()) {
    do {
      end_round(true);
    } while (first_ == nullptr);
  }
  switches_to_check_ = switches_per_check_;
}

bool Scheduler::poll_is_due() noexcept {
  inbox_.deliver_all();
  if (options_.virtual_time) {  // Counting switches keeps a test's run order free of the real clock.
    switches_per_check_ = max_switches_per_check;
    return true;
  }
  const TimePoint before = std::exchange(recent_time_, now());
  const bool slices_are_short = recent_time_ - before < poll_interval;
  switches_per_check_ = slices_are_short ? std::min(2 * switches_per_check_, max_switches_per_check) : 1;
  return recent_time_ - last_round_ >= poll_interval;
}

void Scheduler::run_hooks() noexcept {
  if (hooks_.empty()) return;
  while (RoundHook* hook = hooks_.pop_front()) hook->on_round_end();
  recent_time_ = now();  // Or a long batch would pass for a long slice, and end the next round at once.
}

void Scheduler::spin_once() noexcept {
  relax_cpu();
  recent_time_ = now();
  if (recent_time_ - last_round_ >= spin_poll_interval) end_round(false);
  inbox_.deliver_all();
}

void Scheduler::spin_for_letters() noexcept {
  (void)inbox_.take_delivered_mark();
  const TimePoint end = saturating_add(now(), options_.idle_spin);
  do {
    spin_once();
  } while (first_ == nullptr && recent_time_ < end);
  spin_.on_spin(inbox_.take_delivered_mark());
}

void Scheduler::spin_for_process(FunctionRef<bool()> has_come, Deadline deadline) noexcept {
  const Raised serving(in_loop_);
  const unsigned switches_left = std::exchange(switches_to_check_, 1);  // As in `serve_events`.
  run_hooks();
  recent_time_ = now();
  const TimePoint end =
      std::min({saturating_add(recent_time_, options_.idle_spin), deadline.time(), running_->deadline});
  bool caught = false;
  while (first_ == nullptr && !(caught = has_come()) && recent_time_ < end && !running_->sees_cancel())
    spin_once();
  if (first_ == nullptr) process_spin_.on_spin(caught);
  switches_to_check_ = switches_left;
}

bool Scheduler::linger() noexcept {
  if (!spin_.should_spin() || !running_alone()) return false;
  for (const TimePoint end = now() + linger_time; now() < end;) relax_cpu();
  return true;
}

void Scheduler::end_round(bool may_sleep) noexcept {
  MicroThread* const* const woken = last_;
  run_hooks();
  const int timeout_ms = may_sleep && first_ == nullptr ? idle_timeout_ms() : 0;
  const TimePoint before = recent_time_;
  const bool sleeps = timeout_ms != 0 && inbox_.begin_sleep();
  beat(sleeps ? 1 : 2);
  poll(sleeps ? timeout_ms : 0);
  beat(sleeps ? 1 : 0);
  inbox_.end_sleep();
  (void)trace();
  if (timeout_ms != 0 && inbox_.has_letters() && was_short_sleep(last_poll_ - before)) spin_.on_quick_wake();

  // Timers come last, so that data and a deadline that fall due together wake the waiter with the data.
  run_hooks();
  inbox_.deliver_all();
  if (options_.virtual_time && timers_.earliest() != TimePoint::max() &&
      ((first_ == nullptr && virtual_time_holds_ == 0) ||
       (stopping_ && std::chrono::steady_clock::now() >= stop_by_))) {
    last_poll_ = recent_time_ = virtual_now_ = std::max(virtual_now_, timers_.earliest());
  }
  while (Alarm* alarm = timers_.pop_due(last_poll_)) alarm->ring(*alarm);
  // Each stack has pages of its own. Asked for together, their page-table walks overlap.
  for (const MicroThread* thread = *woken; thread != nullptr; thread = thread->next)
    __builtin_prefetch(thread->resume_point);
  last_round_ = recent_time_;
  if (!options_.virtual_time) sample_run_delay();
}

int Scheduler::idle_timeout_ms() noexcept {
  const TimePoint next = timers_.earliest();
  if (next == TimePoint::max()) return -1;
  const Duration left = next - now();
  if (left <= Duration::zero()) return 0;
  if (options_.virtual_time) return virtual_time_holds_ != 0 ? -1 : 0;
  return static_cast<int>(
      std::min<std::int64_t>(std::chrono::ceil<std::chrono::milliseconds>(left).count(), INT_MAX));
}

void Scheduler::poll(int timeout_ms) noexcept {
  poll_before_ = last_poll_;
  sleep_began_ = observers_ != 0 && timeout_ms != 0 ? now() : TimePoint::max();
  int polls = 1;
  for (; poller_.poll(timeout_ms) && polls < max_polls_per_round; ++polls) timeout_ms = 0;
  stats_.polls += static_cast<unsigned>(polls);
  last_poll_ = recent_time_ = now();
}

void Scheduler::refresh_events(TimePoint now) noexcept {
  if (!options_.virtual_time && now - last_poll_ < 2 * poll_interval) return;
  const Raised serving(in_loop_);
  const unsigned switches_left = std::exchange(switches_to_check_, 1);  // As in `serve_events`.
  poll(0);
  switches_to_check_ = switches_left;
}

}  // namespace mt::detail
