#pragma once

#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/sched/internal/poller.h>

#include <micro_thread/base/detail/list.h>

#include <atomic>
#include <mutex>

namespace mt::detail {

/// Work for a scheduler, posted by another thread. The poster provides the memory, so posting cannot fail.
struct Letter : Link<Letter> {
  /// Runs on the scheduler's thread, and must not park.
  void (*deliver)(Letter& self) noexcept = nullptr;
};

/// The only part of a scheduler that other threads touch.
class Inbox final : Watcher {
 public:
  [[nodiscard]] Result<void> open(Poller& poller);
  /// Later letters are never delivered.
  void close() noexcept;
  /// After `fork`, when another thread may have held the lock.
  void disown() noexcept { bell_.reset(); }

  /// Thread-safe. Makes a system call only if the scheduler sleeps.
  void post(Letter& letter) noexcept;

  /// Takes a letter back if it is still here. This and the rest are for the scheduler's own thread.
  void withdraw(Letter& letter) noexcept;
  [[nodiscard]] bool has_letters() const noexcept { return has_letters_.load(std::memory_order_relaxed); }
  void deliver_all() noexcept {
    if (has_letters()) deliver_now();
  }
  /// Whether any letter was delivered since the last call.
  [[nodiscard]] bool take_delivered_mark() noexcept { return std::exchange(delivered_, false); }
  /// Brackets a blocking poll. `begin_sleep` refuses if there are letters.
  [[nodiscard]] bool begin_sleep() noexcept;
  void end_sleep() noexcept { sleeping_.store(false, std::memory_order_relaxed); }

 private:
  void deliver_now() noexcept;
  // The bell is edge-triggered and only ends the poll, so it is never read.
  void on_events(std::uint32_t /*events*/) noexcept override {}
  void on_evicted() noexcept override {}

  alignas(64) ThreadMutex mutex_;
  List<Letter, Letter> letters_;
  std::atomic<bool> has_letters_{false};  // A hint outside the lock; exact inside it.
  std::atomic<bool> sleeping_{false};     // Set inside the lock. A stale true costs one needless ring.
  bool delivered_ = false;
  UniqueFd bell_;
};

}  // namespace mt::detail
