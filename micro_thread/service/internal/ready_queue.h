#pragma once

#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/service/services.h>
#include <micro_thread/sync/internal/waiter.h>

#include <set>

namespace mt::detail {

/// What a ReadyQueue keeps for each service, under its lock.
struct Runnable : Link<Runnable> {
  enum class State : std::uint8_t { idle, queued, running, running_and_wanted, ended };

  State state = State::idle;
  std::uint32_t last_worker = 0;
  TimePoint queued_at;
  /// If it had no backlog when it took its last message, the time of that. Only its turns write this.
  TimePoint caught_up_at = TimePoint::max();
  TimePoint alarm = TimePoint::max();
};

/// The one line of a pool's ready services, and the rules for who takes them and who is woken for them.
/// A worker is *clear* if it has no turn, not even a parked one: only such a worker is sure to be able to
/// start a service, and to delay no other by it. tests/models/pool.pml checks the protocol. Thread-safe.
class ReadyQueue {
 public:
  ReadyQueue(std::size_t workers, const ServicesOptions& options);

  /// Asks for a turn. If the service has one now, another follows.
  void make_ready(Runnable& service) noexcept;

  /// Parks until worker `index` should start a turn, and the caller must start it at once. Null after `quit`,
  /// once the line is empty. One micro-thread of each worker may wait here; any may call it after `quit`.
  [[nodiscard]] Runnable* claim(std::size_t index) noexcept;

  enum class Next : std::uint8_t { wait, go_on, end };
  /// `alarm` is when the service must next be made ready.
  void end_turn(Runnable& service, Next next, TimePoint alarm) noexcept;
  /// For a service whose turn will never end.
  void retire(Runnable& service) noexcept;

  /// Serves the alarms, and the frugal policy's delay, until `quit` or a cancel. It needs a thread that no
  /// handler blocks, unless the pool has only one.
  void keep_time() noexcept;

  void quit() noexcept;
  [[nodiscard]] bool has_quit() const noexcept { return quit_.load(); }

 private:
  struct Worker {
    Waiter* sleeper = nullptr;
    std::size_t turns = 0;
  };

  void push(Runnable& service) noexcept;
  void make_ready_locked(Runnable& service) noexcept;
  [[nodiscard]] bool may_claim(const Worker& worker) const noexcept;
  void wake_workers() noexcept;
  bool wake_a_clear_worker() noexcept;
  void wake(Worker& worker) noexcept;
  void set_alarm(Runnable& service, TimePoint alarm) noexcept;
  void wake_keeper_by(TimePoint time) noexcept;

  bool frugal_;
  Duration frugal_delay_;

  ThreadMutex mutex_;
  List<Runnable, Runnable> line_;
  std::size_t length_ = 0;
  std::vector<Worker> workers_;
  std::size_t clear_;             // Workers with no turn.
  std::size_t asleep_ = 0;        // Workers whose claimer is parked.
  std::size_t clear_asleep_ = 0;  // Those that are both.
  std::set<std::pair<TimePoint, Runnable*>> alarms_;
  Waiter* keeper_ = nullptr;
  TimePoint keeper_wakes_at_ = TimePoint::max();
  std::atomic<bool> quit_{false};
};

}  // namespace mt::detail
