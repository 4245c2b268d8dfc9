#pragma once

#include <micro_thread/mailbox/detail/send_queue.h>
#include <micro_thread/mailbox/internal/shared_region.h>
#include <micro_thread/sync/event.h>
#include <micro_thread/sync/internal/waiter.h>

namespace mt::detail {

/// One sender's role in a ProcessMailbox. The threads of its process share it under the queue's lock, and a
/// micro-thread on the scheduler that opened it answers the bell.
class SenderState final : public SendQueue {
 public:
  /// What a message of this queue points to.
  struct Outgoing {
    std::string_view bytes;
    Record record{};
  };

  /// The caller has taken the role.
  SenderState(std::shared_ptr<SharedRegion> region, std::size_t role);
  ~SenderState();

  /// The micro-thread's body. It ends at `shut`, or when it is cancelled.
  void serve();
  /// Fails everything that waits, and all that follows, and leaves the role. From then on the ring, the
  /// reply slots and the bell may be a successor's.
  void shut() noexcept;
  /// Fails in a forked child, where the lock and the role are the parent's.
  [[nodiscard]] Result<void> check_process() const noexcept;

  [[nodiscard]] Result<Buffer> call(std::string_view bytes, Deadline deadline);

 private:
  /// This process's view of a reply slot.
  struct Slot {
    std::uint64_t ticket = 0;  // Zero while it is free.
    bool has_caller = false;
    Waiter* waiter = nullptr;
  };

  Result<void> accepts(const void* message) noexcept override;
  bool put(void* message) noexcept override;
  void set_line_waits(bool waits) noexcept override;
  void count_refusal() noexcept override { ++ring_.refused; }

  Result<std::size_t> take_slot(ObjectLock& lock, Deadline deadline);
  [[nodiscard]] bool is_settled(std::size_t index) const noexcept;
  Result<Buffer> outcome(std::size_t index) const;
  void let_go(std::size_t index) noexcept;
  void watch_for_answer(ObjectLock& lock, std::size_t index, Deadline deadline) noexcept;
  void review() noexcept;
  void review_slots() noexcept;
  void review_line() noexcept;
  void answer_bell();
  void watch_receiver(ReceiverId receiver);

  std::shared_ptr<SharedRegion> region_;
  std::size_t role_;
  SharedRing& ring_;
  unsigned fork_epoch_;
  std::uint64_t rung_nap_ = 0;
  ReceiverId line_receiver_;  // The one that the whole line was last checked against.
  bool shut_ = false;
  Event was_shut_;
  std::vector<Slot> slots_;
  std::vector<std::size_t> free_slots_;
  std::size_t promised_slots_ = 0;  // Free ones that are kept for callers who were woken for them.
  WaitList slot_waiters_;
};

}  // namespace mt::detail
