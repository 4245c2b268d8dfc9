#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/detail/list.h>
#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/base/result.h>

#include <mutex>
#include <string>

namespace mt::detail {

/// A message that waits for room. Its memory is the sender's, so a mailbox holds no more than its capacity.
class PendingSend : public Link<PendingSend> {
 public:
  /// Called once, under the queue's lock: with null if the message went in. The last touch of this object.
  virtual void on_done(const Error* refusal) noexcept = 0;

  void* message = nullptr;

 protected:
  PendingSend() = default;
  ~PendingSend() = default;
};

/// The senders' side of any mailbox: the line of those that wait for room, served in order. Thread-safe.
class SendQueue {
 public:
  SendQueue(const SendQueue&) = delete;
  SendQueue& operator=(const SendQueue&) = delete;

  /// False if it would have to wait. Here and below, `message` is only moved from if it goes in.
  [[nodiscard]] Result<bool> offer(void* message);
  [[nodiscard]] Result<void> try_send(void* message);
  [[nodiscard]] Result<void> send(void* message, Deadline deadline);

  /// Gets in line without waiting.
  void enqueue(PendingSend& pending) noexcept;
  /// False if `on_done` has been called.
  bool withdraw(PendingSend& pending) noexcept;
  /// Returns once any `on_done` that has begun is over.
  void synchronise() noexcept { const std::lock_guard lock(mutex_); }

  /// Follows a send that did not wait. A sender with room keeps its thread, but not for ever.
  static void yield_if_flooding() noexcept;

  [[nodiscard]] const std::string& name() const noexcept { return name_; }

 protected:
  SendQueue(std::string name, std::size_t capacity) noexcept : name_(std::move(name)), capacity_(capacity) {}
  ~SendQueue() = default;

  // These four are called under the lock.

  /// Why `message` can never go in, if so.
  [[nodiscard]] virtual Result<void> accepts(const void* message) noexcept = 0;
  /// False if there is no room.
  [[nodiscard]] virtual bool put(void* message) noexcept = 0;
  /// While a line waits, newcomers must take the lock, and the receiver must report each room that it makes.
  virtual void set_line_waits(bool waits) noexcept = 0;
  virtual void count_refusal() noexcept = 0;

  /// Serves the line as far as there is room, and turns away what can never go in. Hold the lock.
  void serve_line() noexcept;

  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] Error error(Errc code, const char* step) const noexcept { return {code, step, name_}; }

  mutable ThreadMutex mutex_;
  List<PendingSend, PendingSend> line_;

 private:
  Result<bool> offer_locked(void* message);
  void join_line(PendingSend& pending) noexcept;

  std::string name_;
  std::size_t capacity_;
};

}  // namespace mt::detail
