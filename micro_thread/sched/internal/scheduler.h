#pragma once

#include <micro_thread/base/detail/buckets.h>
#include <micro_thread/base/function_ref.h>
#include <micro_thread/base/internal/thread_local.h>
#include <micro_thread/sched/detail/no_park.h>
#include <micro_thread/sched/detail/trace_points.h>
#include <micro_thread/sched/internal/inbox.h>
#include <micro_thread/sched/internal/listing.h>
#include <micro_thread/sched/internal/overflow.h>
#include <micro_thread/sched/internal/size_class.h>
#include <micro_thread/sched/internal/spin_policy.h>
#include <micro_thread/sched/run.h>

#include <list>
#include <memory>
#include <random>

namespace mt::detail {

/// Work that runs once, when the round ends: just before or after a poll. It must not park.
class RoundHook : public Link<RoundHook> {
 public:
  virtual void on_round_end() noexcept = 0;

 protected:
  RoundHook() = default;
  ~RoundHook() = default;
};

/// Hears of each switch: first on the stack of the micro-thread that stops, and then just before the next
/// runs. Neither function may park.
struct SwitchObserver {
  void (*on_stop)(const MicroThread& thread) noexcept;
  void (*before_run)(const MicroThread& thread) noexcept;
};

/// The base of what an upper layer keeps for each scheduler. It is made from a `Scheduler&`.
class Attachment {
 public:
  Attachment() = default;
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  virtual ~Attachment() = default;
};

/// One thread's event loop. It has no stack of its own: a micro-thread that parks picks the next one, polls
/// if need be, and jumps straight there. scheduler.cpp has the loop, spawn.cpp a micro-thread's birth and
/// death, lifecycle.cpp the scheduler's own, and observers.cpp what diagnostics add.
class Scheduler {
 public:
  /// Makes the calling thread a scheduler, and the caller its first micro-thread. If the thread ends before
  /// `stop`, whatever is parked is abandoned.
  static Result<Scheduler*> start(const SchedulerOptions& options);
  /// Cancels and awaits the other micro-threads, then ends this object's life.
  void stop() noexcept;

  [[nodiscard]] static Scheduler* current() noexcept { return current_; }
  /// Whether it was abandoned or belongs to the parent process. Such an object is never freed. Thread-safe.
  [[nodiscard]] bool is_gone() const noexcept;

  [[nodiscard]] MicroThread& running() noexcept { return *running_; }
  /// Whether the loop itself is at work, on the running micro-thread's stack. Nothing may park then.
  [[nodiscard]] bool in_loop() const noexcept { return in_loop_; }
  /// False in the loop and under a NoPark, where a park or a yield aborts.
  [[nodiscard]] bool may_park() const noexcept { return !in_loop_ && park_ban.function == nullptr; }
  /// Whether no other micro-thread could run now.
  [[nodiscard]] bool running_alone() const noexcept { return first_ == nullptr; }

  /// Parks the running micro-thread until `wake`, its cancellation, or the earlier of `deadline` and its own.
  /// Even a deadline that has passed lets one poll happen first. `what` is a literal that names the wait.
  Wake park(TimePoint deadline, const char* what, Subject subject = {}) noexcept {
    if (running_->sees_cancel()) [[unlikely]] {
      yield_if_greedy();  // A loop that ignores the error must not freeze the scheduler.
      return Wake::cancelled;
    }
    return suspend(MicroThread::State::parked, std::min(deadline, running_->deadline), what, subject);
  }
  /// Ignores cancellation and the inherited deadline.
  Wake park_uninterruptibly(TimePoint deadline, const char* what, Subject subject = {}) noexcept {
    return suspend(MicroThread::State::parked_uninterruptibly, deadline, what, subject);
  }

  /// Makes a parked micro-thread runnable. The first cause wins: later ones do nothing.
  void wake(MicroThread& thread, Wake cause = Wake::ready) noexcept {
    if (!thread.is_parked()) return;
    timers_.cancel(thread);
    thread.wake = cause;
    enqueue(thread);
  }

  /// The same, for a wait that ended at `time`, which may be well before this thread got to it.
  void wake_since(MicroThread& thread, Wake cause, TimePoint time) noexcept {
    thread.clock ? wake_timed(thread, cause, time) : wake(thread, cause);
  }
  /// The same, for a wait that the latest poll's events have ended.
  void wake_for_event(MicroThread& thread) noexcept {
    thread.clock ? wake_timed(thread, Wake::ready, events_came_at()) : wake(thread);
  }
  /// Makes the next switch look at the inbox and the clock, as the running micro-thread may have run long.
  void check_at_next_switch() noexcept { switches_to_check_ = 1; }

  /// A message counts for less than other calls: a service should not lose its thread for sending a few.
  static constexpr unsigned call_weight = 128;
  static constexpr unsigned send_weight = 1;

  void yield() noexcept;
  /// Starts each call that may succeed without parking, so that a run of such calls yields now and then.
  void yield_if_greedy(unsigned weight = call_weight) noexcept {
    if (!count_call(weight)) yield_if_allowed();
  }
  /// False if a yield is due.
  [[nodiscard]] bool count_call(unsigned weight = call_weight) noexcept {
    return (calls_without_switch_ += weight) <= max_calls_without_switch;
  }
  /// Spins for a moment, if nothing else can run and another thread has lately been quick to answer.
  /// That is cheaper than parking, and lets the other thread get a batch ahead.
  bool linger() noexcept;
  /// Whether nothing else can run, and other processes have lately been quick to answer.
  [[nodiscard]] bool should_spin_for_process() const noexcept {
    return process_spin_.should_spin() && running_alone() && may_park();
  }
  /// Spins until `has_come`, which looks at shared memory. Other work, a deadline or `idle_spin` ends it too.
  void spin_for_process(FunctionRef<bool()> has_come, Deadline deadline) noexcept;
  /// Tells that another process has just ended a sleep which began at `began`.
  void on_woken_by_process(TimePoint began) noexcept {
    if (was_short_sleep(recent_time_ - began)) process_spin_.on_quick_wake();
  }

  [[nodiscard]] Result<void> spawn(Scope& scope, const Job& job, const SpawnOptions& options);
  /// Makes sure that `count` calls of `spawn_reserved` can follow, if the caller does not park first.
  [[nodiscard]] Result<void> reserve(std::size_t count) { return reserve(*default_class_, count); }
  void spawn_reserved(Scope& scope, const Job& job) noexcept { launch(*default_class_, scope).job = job; }
  /// The same for `count` joined children at once, whose jobs differ only in the index that `next_index`
  /// gives. spawn_siblings.h defines it.
  template <class NextIndex>
  void spawn_siblings(Scope& scope, Job job, std::size_t count, NextIndex next_index) noexcept;
  /// For one that serves many: reports no longer show the running micro-thread under its spawner.
  void leave_parent() noexcept { running_->spawner = nullptr; }
  /// For a report. It does not count against `max_micro_threads`, as that may be what the report is about.
  [[nodiscard]] Result<void> spawn_inspector(const Job& job) noexcept;
  [[nodiscard]] Result<void> set_stack_size(std::size_t bytes);
  [[nodiscard]] Scope& detached() noexcept { return detached_; }
  /// Moves a micro-thread out of its scope, among the detached.
  void detach(MicroThread& thread) noexcept;
  /// Ends the process over the exception being handled, naming the running micro-thread.
  [[noreturn]] static void die_of_exception() noexcept;

  /// The time when the loop last read the clock. It lags by little, unless a micro-thread hogs the thread.
  [[nodiscard]] TimePoint recent_time() const noexcept { return recent_time_; }
  /// Polls without switching, unless what the last poll found can still pass for fresh at `now`.
  void refresh_events(TimePoint now) noexcept;
  /// Work on another thread takes no virtual time, so the clock stands still between these two.
  void hold_virtual_time() noexcept { ++virtual_time_holds_; }
  void release_virtual_time() noexcept { --virtual_time_holds_; }

  void at_round_end(RoundHook& hook) noexcept {
    if (!hook.linked()) hooks_.push_back(hook);
  }

  /// This scheduler's one `T`, made at first use and destroyed when the scheduler ends.
  template <class T>
  [[nodiscard]] T& attachment() {
    static const std::size_t index = new_attachment_index();
    if (attachments_[index] == nullptr) [[unlikely]] {
      attachments_[index] = std::make_unique<T>(*this);
    }
    return static_cast<T&>(*attachments_[index]);
  }

  [[nodiscard]] TimerWheel& timers() noexcept { return timers_; }
  [[nodiscard]] Poller& poller() noexcept { return poller_; }
  [[nodiscard]] Inbox& inbox() noexcept { return inbox_; }
  [[nodiscard]] const SchedulerOptions& options() const noexcept { return options_; }
  [[nodiscard]] SchedulerStats stats() const noexcept;
  [[nodiscard]] bool is_stopping() const noexcept { return stopping_; }

  [[nodiscard]] Listing& listing() const noexcept { return *listing_; }
  /// The head of the chain of all records, idle ones too. A record lasts as long as the scheduler.
  [[nodiscard]] const MicroThread* newest() const noexcept { return newest_; }
  /// It changes at each switch and each sleep, and is odd during a sleep. Any thread may read it.
  [[nodiscard]] std::uint64_t pulse() const noexcept { return pulse_.load(std::memory_order_acquire); }
  /// For another thread, which must know from `pulse` that this is not changing.
  [[nodiscard]] const MicroThread* const& running_slot() const noexcept { return running_; }
  /// Samples of how long a runnable micro-thread waits for its turn.
  [[nodiscard]] const Buckets& run_delays() const noexcept { return run_delays_; }
  [[nodiscard]] RunClock::Pointer new_clock(const void* owner) { return new RunClock(observers_, owner); }

  /// There is one at most. Null ends that.
  void observe_switches(const SwitchObserver* observer) noexcept {
    observers_ += (observer != nullptr ? 1U : 0U) - (switch_observer_ != nullptr ? 1U : 0U);
    switch_observer_ = observer;
  }

  /// Its ring in the trace that is under way, if any.
  [[nodiscard]] TraceRing* trace() noexcept {
    if (trace_epoch_ != trace_epoch.load(std::memory_order_relaxed)) [[unlikely]]
      follow_trace();
    return trace_.get();
  }
  /// Puts the run so far into the trace.
  void end_slice(const char* ending) noexcept;

  /// For tests. From now on, `seed` decides who runs next; zero keeps the usual order.
  void shuffle(std::uint64_t seed) noexcept;
  /// Whether nothing that differs from run to run, such as a port, may decide an order.
  [[nodiscard]] bool is_replayable() const noexcept { return is_replayable_; }
  [[nodiscard]] bool waits_for_other_threads() const noexcept { return virtual_time_holds_ != 0; }

  /// An empty set or none, for the next RequestScope: a server opens one for each request.
  [[nodiscard]] LocalValues::Pointer& spare_locals() noexcept { return spare_locals_; }

 private:
  friend class SimulatedThread;
  friend struct ThreadEnd;

  static constexpr unsigned max_calls_without_switch = 32 * call_weight;

  explicit Scheduler(const SchedulerOptions& options);
  static std::size_t new_attachment_index() noexcept;
  static void on_fork_in_child() noexcept;
  void name_stragglers() noexcept;
  void finish() noexcept;

  void enqueue(MicroThread& thread) noexcept {
    if (observers_ != 0) [[unlikely]] {
      if (!on_enqueue(thread)) return;
    }
    thread.state = MicroThread::State::runnable;
    append_to_run_list(thread);
  }
  void append_to_run_list(MicroThread& thread) noexcept {
    thread.next = nullptr;
    *std::exchange(last_, &thread.next) = &thread;
  }
  MicroThread& pick_next() noexcept {
    if (observers_ != 0) [[unlikely]]
      on_stop();
    if (first_ == nullptr || --switches_to_check_ == 0) serve_events();
    if (observers_ != 0) [[unlikely]]
      before_run();
    MicroThread& next = *first_;
    if (&next.next == sampled_) [[unlikely]]
      record_run_delay();
    first_ = next.next;
    if (first_ == nullptr) last_ = &first_;
    calls_without_switch_ = 0;
    beat(2);
    return next;
  }
  void beat(unsigned step) noexcept {
    pulse_.store(pulse_.load(std::memory_order_relaxed) + step, std::memory_order_relaxed);
  }
  /// With many micro-threads, a switch is mostly cache misses.
  void prefetch_ahead() const noexcept {
    if (first_ != nullptr && first_->next != nullptr) Switcher::prefetch(*first_->next);
  }
  [[gnu::noinline]] Wake suspend(MicroThread::State state, TimePoint deadline, const char* what,
                                 Subject subject) noexcept;
  [[gnu::noinline]] void yield_if_allowed() noexcept;
  [[noreturn, gnu::cold]] void die_of_parking() const noexcept;
  void run_others() noexcept;
  void serve_events() noexcept;
  bool poll_is_due() noexcept;
  void spin_for_letters() noexcept;
  /// One turn of a spin, which keeps events and letters served.
  void spin_once() noexcept;
  /// Waking from a sleep is itself slower than a spin, hence the factor.
  [[nodiscard]] bool was_short_sleep(Duration slept) const noexcept {
    return !options_.virtual_time && slept / 4 < options_.idle_spin;
  }
  void end_round(bool may_sleep) noexcept;
  void run_hooks() noexcept;
  int idle_timeout_ms() noexcept;
  void poll(int timeout_ms) noexcept;

  /// Both are false if a paused SimulatedThread keeps it from the run list.
  [[nodiscard, gnu::noinline]] bool on_enqueue(MicroThread& thread) noexcept;
  [[nodiscard]] bool simulate(MicroThread& thread) noexcept;
  [[gnu::noinline]] void wake_timed(MicroThread& thread, Wake cause, TimePoint time) noexcept;
  [[nodiscard, gnu::noinline]] TimePoint events_came_at() const noexcept;
  [[gnu::noinline]] void on_stop() noexcept;
  [[gnu::noinline]] void on_end() noexcept;
  [[gnu::noinline]] void before_run() noexcept;
  void sample_run_delay() noexcept;
  [[gnu::noinline]] void record_run_delay() noexcept;
  void move_any_to_front() noexcept;
  [[gnu::cold]] void follow_trace() noexcept;

  Result<SizeClass*> size_class(std::size_t stack_size);
  Result<void> reserve(SizeClass& sizes, std::size_t count);
  /// The caller sets its job: a copy from memory that was just written would stall, for a sixth of a spawn.
  MicroThread& launch(SizeClass& sizes, Scope& scope) noexcept;
  void enter_scope(MicroThread& thread, Scope& scope) noexcept;
  void leave_scope(MicroThread& thread) noexcept;
  static void thread_main(Context& context) noexcept;
  void run_job() noexcept;
  MicroThread& retire_running() noexcept;
  void schedule_trim() noexcept;
  void trim_stacks() noexcept;

  static inline MT_THREAD_LOCAL Scheduler* current_ = nullptr;

  MicroThread root_;
  Switcher switcher_;
  MicroThread* running_ = &root_;
  MicroThread* first_ = nullptr;  // The run list.
  MicroThread** last_ = &first_;
  MicroThread** sampled_ = nullptr;  // The `next` of the micro-thread whose wait for its turn is being timed.
  int* errno_ = &errno;
  unsigned switches_to_check_ = 1;
  unsigned switches_per_check_ = 1;
  unsigned calls_without_switch_ = 0;
  unsigned observers_ = 0;
  std::atomic<std::uint64_t> pulse_{0};
  unsigned trace_epoch_ = 0;
  bool in_loop_ = false;
  TimePoint recent_time_;
  TimePoint last_poll_;
  TimePoint last_round_;  // Not the same: a poll for freshness alone serves no timer.

  SpinPolicy spin_;
  SpinPolicy process_spin_;
  LocalValues::Pointer spare_locals_;

  SchedulerOptions options_;
  SchedulerStats stats_;
  std::list<SizeClass> size_classes_;
  SizeClass* default_class_ = nullptr;
  Alarm trim_alarm_;
  Scope detached_{Scope::Kind::independent};
  List<Scope, Scope> unowned_scopes_;
  bool stopping_ = false;

  MicroThread* newest_ = &root_;
  std::shared_ptr<Listing> listing_ = std::make_shared<Listing>(*this, running_, newest_);
  std::shared_ptr<TraceRing> trace_;
  const SwitchObserver* switch_observer_ = nullptr;
  struct {
    TimePoint begin;
    TimePoint end;  // Zero until then, and again once the loop has done work of its own.
    Waker waker;
  } slice_;
  TimePoint sampled_at_;
  Buckets run_delays_;
  TimePoint woken_at_ = TimePoint::max();  // While a wake-up is backdated.
  TimePoint poll_before_;
  TimePoint sleep_began_;  // Of the latest poll, if that might sleep and was observed; else the end of time.
  std::optional<std::minstd_rand> shuffler_;
  bool is_replayable_ = false;

  TimePoint virtual_now_;
  TimePoint stop_by_ =
      TimePoint::max();  // In real time, as stragglers that only yield keep virtual time still.
  std::size_t virtual_time_holds_ = 0;
  List<RoundHook, RoundHook> hooks_;
  std::array<std::unique_ptr<Attachment>, 16> attachments_;
  OverflowReporter overflow_reporter_;
  TimerWheel timers_;
  Poller poller_;
  Inbox inbox_;
  std::atomic<bool> abandoned_{false};
  unsigned fork_epoch_;
};

/// Why the calling thread has no scheduler.
[[nodiscard]] Error no_scheduler(const char* step) noexcept;

/// Starts a call that may end without parking. It fails outside a scheduler, or if the caller is cancelled.
[[nodiscard]] inline Result<void> begin_wait(const char* step) noexcept {
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr) return no_scheduler(step);
  scheduler->yield_if_greedy();
  if (scheduler->running().sees_cancel()) return Error(Errc::cancelled, step);
  return {};
}

/// Also fails if the loop has seen a deadline pass, so that endless input cannot outlast it. That is judged
/// before any yield, and not by the clock, so that a timeout of zero still tries once.
[[nodiscard]] inline Result<void> begin_timed_wait(Deadline deadline, const char* step) noexcept {
  Scheduler* scheduler = Scheduler::current();
  const bool late = scheduler != nullptr &&
                    std::min(deadline.time(), scheduler->running().deadline) < scheduler->recent_time();
  if (auto begun = begin_wait(step); !begun) return begun;
  if (late) return Error(Errc::timed_out, step);
  return {};
}

/// For a call that fails before it could wait, so that a loop of retries lets others run.
[[nodiscard]] inline Error fail_fairly(const Error& error) noexcept {
  if (Scheduler* scheduler = Scheduler::current()) scheduler->yield_if_greedy();
  return error;
}

/// The error of a wait that timed out or was cancelled.
[[nodiscard]] inline Error wake_error(Wake wake, const char* step) noexcept {
  return {wake == Wake::cancelled ? Errc::cancelled : Errc::timed_out, step};
}

}  // namespace mt::detail
