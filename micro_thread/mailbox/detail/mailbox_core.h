#pragma once

#include <micro_thread/mailbox/call.h>
#include <micro_thread/mailbox/detail/send_queue.h>
#include <micro_thread/mailbox/stats.h>
#include <micro_thread/sched/detail/trace_points.h>

#include <atomic>
#include <memory>
#include <span>

namespace mt::detail {

/// What a mailbox must know of its messages.
struct MessageType {
  std::size_t size;
  std::size_t align;
  void (*move)(void* to, void* from) noexcept;
  void (*destroy)(void* message) noexcept;
};

template <class T>
inline constexpr MessageType message_type{
    sizeof(T), alignof(T),
    [](void* to, void* from) noexcept { new (to) T(std::move(*static_cast<T*>(from))); },
    [](void* message) noexcept { static_cast<T*>(message)->~T(); }};

/// Hears, once and under the mailbox's lock, that there may be mail or that the mailbox closed.
class MailListener {
 public:
  virtual void on_mail() noexcept = 0;

 protected:
  MailListener() = default;
  ~MailListener() = default;
};

/// A fixed ring for many senders and one receiver. A send is one compare-and-swap on `tail_`, and a receive
/// one addition to `head_`. Each word also holds the flags that the other side sets before it sleeps, so the
/// same operation that makes progress learns whom to wake. tests/models/mailbox.pml checks the protocol.
class MailboxCore final : public SendQueue {
 public:
  /// Throws BadResult if `capacity` is out of range. The ring is only made for the first message.
  static std::shared_ptr<MailboxCore> create(const MessageType& type, std::size_t capacity, std::string name);

  MailboxCore(const MessageType& type, std::size_t capacity, std::string name) noexcept;
  ~MailboxCore();

  // Any thread may call these.

  /// The path without the lock. False means "ask SendQueue", not "full".
  template <class T>
  [[nodiscard]] bool put_fast(T& message, std::size_t spare = 0) noexcept {
    const std::uint64_t word = reserve(closed | take_the_lock, spare);
    if (word == no_slot) return false;
    // Only a slot that is known to be free, or this would take it from under the receiver.
    if (const std::uint64_t ahead = word / one + 2 * lookahead<T>;
        ahead + lookahead<T> / 4 < known_room_.load(std::memory_order_relaxed))
      prefetch_to_write(slot(ahead));
    new (payload(word / one)) T(std::move(message));
    if (publish(word)) notify();
    return true;
  }

  /// The same, with a moment's patience. It never parks.
  template <class T>
  [[nodiscard]] bool put_soon(T& message) noexcept {
    // Each look at the receiver's word slows the receiver, so do not chase it through a nearly full ring.
    if (put_fast(message, slots_ / 4)) return true;
    linger();
    return put_fast(message);
  }

  void close() noexcept;
  [[nodiscard]] bool is_closed() const noexcept {
    return (tail_.load(std::memory_order_acquire) & closed) != 0;
  }
  [[nodiscard]] MailboxStats stats() const noexcept;
  /// False for the names that mailboxes and services have by default.
  [[nodiscard]] bool is_named() const noexcept { return name() != "mailbox" && name() != "service"; }

  // Only the receiver may call the rest.

  /// The first message, or null.
  [[nodiscard]] void* front() const noexcept {
    if (ring_.load(std::memory_order_acquire) == nullptr) return nullptr;
    return is_filled(received_) ? payload(received_) : nullptr;
  }

  /// Whether another stands behind the first. There must be a first.
  [[nodiscard]] bool has_second() const noexcept {
    return stamp(received_ + 1).load(std::memory_order_relaxed) == received_ + 2 ||
           (head_.load(std::memory_order_relaxed) & line_waits) != 0;
  }

  /// How many messages can be taken now, up to `most`.
  [[nodiscard]] std::size_t count_waiting(std::size_t most) const noexcept {
    std::size_t count = 0;
    while (count < most && is_filled(received_ + count)) ++count;
    return count;
  }

  /// Moves the first message out. There must be one.
  template <class T>
  [[nodiscard]] T take() noexcept {
    __builtin_prefetch(slot(received_ + lookahead<T>));
    T message = move_out<T>();
    free_slots(1);
    mark_seen(message);
    return message;
  }

  /// Passes the first `count` messages to `keep`, which must not throw. There must be that many.
  template <class T>
  void take_many(std::size_t count, auto keep) noexcept {
    for (std::size_t left = count; left != 0; --left) {
      T message = move_out<T>();
      mark_seen(message);
      keep(std::move(message));
    }
    free_slots(count);
  }

  /// Whether it is closed, and nothing more will come out.
  [[nodiscard]] bool is_finished() const noexcept;

  /// False, and nothing is set, if there is mail or it is closed.
  [[nodiscard]] bool watch(MailListener& listener) noexcept;
  /// Once this returns, the listener is not touched again.
  void unwatch() noexcept;

  /// Waits until one of `mailboxes` has a message or is finished, and says which.
  [[nodiscard]] static Result<std::size_t> wait(std::span<MailboxCore* const> mailboxes, Deadline deadline);
  /// Whether a receive may go ahead with no yield, and meets no cancel or deadline.
  [[nodiscard]] static bool is_unhindered(Deadline deadline) noexcept;
  /// Waits until there is a first message.
  [[nodiscard]] Result<void> wait_for_front(Deadline deadline);
  /// The same, but it may first give a quick sender a moment to get further ahead.
  [[nodiscard]] Result<void> wait_for_batch(std::size_t most, Deadline deadline);
  /// Why there is no first message.
  [[nodiscard]] Error why_empty() const noexcept;

  /// Closes it and destroys its messages, which fails the calls among them. Returns how many there were.
  std::size_t discard_all() noexcept;

 private:
  // tail_ is the next position to fill, times `one`, plus these flags.
  static constexpr std::uint64_t closed = 1;
  static constexpr std::uint64_t receiver_sleeps = 2;
  static constexpr std::uint64_t take_the_lock = 4;  // Senders wait in line, or there is no ring yet.
  static constexpr std::uint64_t one = 8;
  // head_ is the next position to empty, times `one`, plus this flag.
  static constexpr std::uint64_t line_waits = 1;

  static constexpr std::uint64_t no_slot = ~std::uint64_t{0};

  /// The slots in four cache lines. Each side's locked instruction waits for its slot's line to come from the
  /// other core, unless that was asked for this early.
  template <class T>
  static constexpr std::uint64_t lookahead =
      std::max<std::size_t>(256 / (sizeof(T) + sizeof(std::uint64_t)), 1);

  static void prefetch_to_write(const char* place) noexcept {
#if defined(__x86_64__)
    asm("prefetchw %0" : : "m"(*place));  // Without -mprfchw, the built-in would ask only to read.
#else
    __builtin_prefetch(place, 1);
#endif
  }

  /// Takes the next position, unless the ring is full or one of the flags in `barriers` is set.
  /// With `spare`, it may also refuse if no more than that many slots are free. Returns `tail_` as it was, or
  /// `no_slot`.
  std::uint64_t reserve(std::uint64_t barriers, std::size_t spare = 0) noexcept {
    std::uint64_t word = tail_.load(std::memory_order_acquire);
    do {
      if ((word & barriers) != 0) return no_slot;
      if (word / one >= known_room_.load(std::memory_order_acquire) && !find_room(word / one, spare))
        return no_slot;
    } while (!tail_.compare_exchange_weak(word, (word & ~receiver_sleeps) + one, std::memory_order_acq_rel,
                                          std::memory_order_acquire));
    return word;
  }

  /// Senders read the receiver's word only when they might be full or set a new high-water mark.
  bool find_room(std::uint64_t position, std::size_t spare) noexcept {
    const std::uint64_t head = head_.load(std::memory_order_acquire) / one;
    if (position < head) return true;  // Stale, so the swap will fail.
    const std::size_t length = position - head + 1;
    if (length + spare > slots_) return false;
    std::size_t mark = high_water_.load(std::memory_order_relaxed);
    while (mark < length && !high_water_.compare_exchange_weak(mark, length, std::memory_order_relaxed)) {
    }
    known_room_.store(head + std::max(mark, length), std::memory_order_release);
    return true;
  }

  /// Returns whether the receiver must be told.
  bool publish(std::uint64_t word) noexcept {
    if (is_tracing()) trace_message(this, word / one, true);
    stamp(word / one).store(word / one + 1, std::memory_order_release);
    return (word & receiver_sleeps) != 0;
  }

  [[nodiscard]] bool is_filled(std::uint64_t position) const noexcept {
    return stamp(position).load(std::memory_order_acquire) == position + 1;
  }

  template <class T>
  [[nodiscard]] T move_out() noexcept {
    T* stored = std::launder(static_cast<T*>(payload(received_)));
    T message(std::move(*stored));
    stored->~T();
    pass_front();
    return message;
  }

  void pass_front() noexcept {
    if (is_tracing()) trace_message(this, received_, false);
    ++received_;
  }

  void free_slots(std::size_t count) noexcept {
    if ((head_.fetch_add(count * one, std::memory_order_acq_rel) & line_waits) != 0) made_room();
  }

  [[nodiscard]] char* slot(std::uint64_t position) const noexcept {
    return ring_.load(std::memory_order_relaxed) + (position & mask_) * stride_;
  }
  /// One more than the position whose message the slot holds.
  [[nodiscard]] std::atomic<std::uint64_t>& stamp(std::uint64_t position) const noexcept {
    return *reinterpret_cast<std::atomic<std::uint64_t>*>(slot(position));
  }
  [[nodiscard]] void* payload(std::uint64_t position) const noexcept {
    return slot(position) + payload_offset_;
  }

  Result<void> accepts(const void* message) noexcept override;
  bool put(void* message) noexcept override;
  void set_line_waits(bool waits) noexcept override;
  void count_refusal() noexcept override { ++refused_; }
  void notify() noexcept;
  void notify_locked() noexcept;
  void made_room() noexcept;
  static Result<std::size_t> wait_begun(std::span<MailboxCore* const> mailboxes, Deadline deadline);
  static bool linger() noexcept;

  [[nodiscard]] std::align_val_t ring_alignment() const noexcept;

  // Under the lock.
  MailListener* listener_ = nullptr;
  std::uint64_t refused_ = 0;

  // Three groups, a cache line apart: what both sides only read, the senders', and the receiver's.
  // They are padded, not aligned, as aligned allocation would cost each idle service more.
  [[maybe_unused]] char gap_before_constants_[40]{};
  const MessageType& type_;
  std::atomic<char*> ring_{nullptr};
  std::uint32_t slots_;  // The capacity again, away from the lock.
  std::uint32_t mask_;
  std::uint32_t payload_offset_;
  std::uint32_t stride_;

  [[maybe_unused]] char gap_before_tail_[56]{};
  std::atomic<std::uint64_t> tail_{take_the_lock};
  std::atomic<std::uint64_t> known_room_{0};
  std::atomic<std::size_t> high_water_{0};

  [[maybe_unused]] char gap_before_head_[56]{};
  std::atomic<std::uint64_t> head_{0};
  std::uint64_t received_ = 0;
  std::uint64_t picked_at_ = 0;
  bool receiver_waits_ = false;
};

}  // namespace mt::detail
