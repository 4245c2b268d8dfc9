#pragma once

#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/sched/internal/inbox.h>
#include <sys/types.h>

#include <memory>
#include <vector>

namespace mt::detail {

class Scheduler;
struct MicroThread;

/// Work that another thread wants done on a scheduler.
class Visit {
 public:
  /// Runs in a micro-thread of its own.
  virtual void run(Scheduler& scheduler) noexcept = 0;
  /// Comes in place of that if the scheduler is ending.
  virtual void on_gone() noexcept = 0;

 protected:
  Visit() = default;
  ~Visit() = default;
};

/// What a debugger follows. tools/gdb/micro_thread.py knows this layout.
struct DebugEntry {
  DebugEntry* next;
  MicroThread* const* running;
  MicroThread* const* newest;
  std::int64_t os_thread;
  std::array<char, 32> name;
};

/// A scheduler as other threads know it. It may outlive the scheduler. Thread-safe.
class Listing final : public std::enable_shared_from_this<Listing>, Letter {
 public:
  /// Those of this process's live schedulers, oldest first.
  [[nodiscard]] static std::vector<std::shared_ptr<Listing>> all();

  /// The scheduler's own thread calls these three.
  Listing(Scheduler& scheduler, MicroThread* const& running, MicroThread* const& newest) noexcept;
  void enter();
  void leave() noexcept;

  [[nodiscard]] std::string name() const;
  void set_name(std::string_view name) noexcept;
  [[nodiscard]] pid_t os_thread() const noexcept { return static_cast<pid_t>(entry_.os_thread); }
  [[nodiscard]] clockid_t cpu_clock() const noexcept { return cpu_clock_; }

  /// Calls `look` on this thread, unless the scheduler has ended. It does not end meanwhile, but it runs on.
  template <class Look>
  void peek(Look look) const {
    const std::lock_guard lock(mutex_);
    if (scheduler_ != nullptr) look(std::as_const(*scheduler_));
  }

  /// Has the scheduler run `visit`, if anyone still holds that by then.
  void invite(const std::shared_ptr<Visit>& visit);

  std::atomic<std::uint64_t> stalls{0};

 private:
  struct All;

  void admit() noexcept;
  [[nodiscard]] std::vector<std::weak_ptr<Visit>> take_visits() noexcept;
  void turn_away() noexcept;

  mutable ThreadMutex mutex_;
  Scheduler* scheduler_;
  DebugEntry entry_;
  clockid_t cpu_clock_{};
  std::vector<std::weak_ptr<Visit>> visits_;
  bool is_posted_ = false;
};

}  // namespace mt::detail
