#include <micro_thread/mailbox/detail/reply_slot.h>

#include <micro_thread/sched/current.h>
#include <micro_thread/sync/internal/waiter.h>

namespace mt::detail {

Error ReplySignal::why_dropped() const noexcept {
  if (!was_seen()) return Error(Errc::closed, "call").with_reason("it was still in the mailbox");
  return {std::uncaught_exceptions() != 0 ? Errc::threw : Errc::no_reply, "call"};
}

ReplySignal::ReplySignal(Deadline deadline) noexcept : deadline_(std::min(deadline, current_deadline())) {}

Result<void> ReplySignal::begin() const noexcept {
  Scheduler* scheduler = Scheduler::current();
  if (scheduler != nullptr && scheduler->running().sees_cancel())
    return fail_fairly(Error(Errc::cancelled, "call"));
  if (deadline_.passed()) return fail_fairly(Error(Errc::timed_out, "call"));
  return {};
}

Result<void> ReplySignal::wait(const std::string& callee) noexcept {
  ObjectLock lock = lock_object(this);
  if (complete_) return {};
  Waiter waiter;
  waiter_ = &waiter;
  const Wake wake = waiter.wait(lock, deadline_.time(), "call", Subject::callee(callee));
  if (wake == Wake::ready) return {};
  waiter_ = nullptr;
  given_up_.store(true, std::memory_order_relaxed);
  return wake_error(wake, "call").with_sent();
}

void ReplySignal::complete() noexcept {
  const ObjectLock lock = lock_object(this);
  complete_ = true;
  if (waiter_ != nullptr) waiter_->grant();
}

}  // namespace mt::detail
