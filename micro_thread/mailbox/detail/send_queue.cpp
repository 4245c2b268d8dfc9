#include <micro_thread/mailbox/detail/send_queue.h>

#include <micro_thread/sync/internal/waiter.h>

namespace mt::detail {
namespace {

struct BlockedSend final : PendingSend {
  void on_done(const Error* refusal) noexcept override {
    if (refusal != nullptr) outcome = *refusal;
    waiter.grant();
  }

  Waiter waiter;
  Result<void> outcome;
};

}  // namespace

Result<bool> SendQueue::offer_locked(void* message) {
  if (auto accepted = accepts(message); !accepted) {
    count_refusal();
    return accepted.error();
  }
  if (!line_.empty()) serve_line();
  return line_.empty() && put(message);
}

Result<bool> SendQueue::offer(void* message) {
  const std::lock_guard lock(mutex_);
  return offer_locked(message);
}

Result<void> SendQueue::try_send(void* message) {
  const std::lock_guard lock(mutex_);
  const Result<bool> placed = offer_locked(message);
  if (!placed) return placed.error();
  if (*placed) return {};
  count_refusal();
  return error(Errc::full, "send").with_limit(capacity_);
}

Result<void> SendQueue::send(void* message, Deadline deadline) {
  ObjectLock lock(mutex_);
  const Result<bool> placed = offer_locked(message);
  if (!placed) {
    lock.unlock();
    return fail_fairly(placed.error());
  }
  if (*placed) return {};

  BlockedSend blocked;
  blocked.message = message;
  join_line(blocked);
  if (!blocked.linked()) return blocked.outcome;  // Room came just then, so the grant woke no one.
  const Wake wake = blocked.waiter.wait(lock, deadline.time(), "send", Subject::mailbox(name_));
  if (wake == Wake::ready) return blocked.outcome;
  blocked.unlink();
  serve_line();
  count_refusal();
  return wake_error(wake, "send").with_peer(name_).with_reason("the mailbox is full").with_limit(capacity_);
}

void SendQueue::yield_if_flooding() noexcept {
  if (Scheduler* scheduler = Scheduler::current()) scheduler->yield_if_greedy(Scheduler::send_weight);
}

void SendQueue::join_line(PendingSend& pending) noexcept {
  line_.push_back(pending);
  set_line_waits(true);
  serve_line();  // The receiver may have made room before it could see that someone waits.
}

void SendQueue::enqueue(PendingSend& pending) noexcept {
  const std::lock_guard lock(mutex_);
  join_line(pending);
}

bool SendQueue::withdraw(PendingSend& pending) noexcept {
  const std::lock_guard lock(mutex_);
  if (!pending.linked()) return false;
  pending.unlink();
  serve_line();
  return true;
}

void SendQueue::serve_line() noexcept {
  while (!line_.empty()) {
    PendingSend& first = line_.front();
    const Result<void> accepted = accepts(first.message);
    if (accepted && !put(first.message)) return;
    if (!accepted) count_refusal();
    first.unlink();
    first.on_done(accepted ? nullptr : &accepted.error());
  }
  set_line_waits(false);
}

}  // namespace mt::detail
