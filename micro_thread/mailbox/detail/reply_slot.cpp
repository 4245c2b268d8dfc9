#include <micro_thread/mailbox/detail/reply_slot.h>

#include <micro_thread/sched/current.h>
#include <micro_thread/sync/internal/waiter.h>

namespace mt::detail {
namespace {

MT_THREAD_LOCAL Errc drop_cause = Errc::no_reply;

}  // namespace

DropCause::DropCause(Errc code) noexcept : outer_(std::exchange(drop_cause, code)) {}
DropCause::~DropCause() { drop_cause = outer_; }

Error DropCause::error() noexcept {
  if (drop_cause == Errc::closed)
    return Error(Errc::closed, "call").with_reason("it was still in the mailbox");
  return Error(std::uncaught_exceptions() != 0 ? Errc::threw : drop_cause, "call").with_sent();
}

ReplySignal::ReplySignal(Deadline deadline) noexcept : deadline_(std::min(deadline, current_deadline())) {}

Result<void> ReplySignal::begin() const noexcept {
  Scheduler* scheduler = Scheduler::current();
  if (scheduler != nullptr && scheduler->running().sees_cancel())
    return fail_fairly(Error(Errc::cancelled, "call"));
  if (deadline_.passed()) return fail_fairly(Error(Errc::timed_out, "call"));
  return {};
}

Result<void> ReplySignal::wait() noexcept {
  ObjectLock lock = lock_object(this);
  if (complete_) return {};
  Waiter waiter;
  waiter_ = &waiter;
  const Wake wake = waiter.wait(lock, deadline_.time(), "call");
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
