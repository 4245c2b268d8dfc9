// A sender's calls, and the reply slots that they wait on.

#include <micro_thread/mailbox/detail/reply_slot.h>
#include <micro_thread/mailbox/internal/sender_state.h>

namespace mt::detail {
namespace {

constexpr const char* call_step = "call";

/// Whether the receiver of that epoch will never write again. The first may not have come yet.
bool is_over(std::uint64_t epoch, ReceiverId receiver) noexcept {
  return receiver.epoch != 0 && (receiver.epoch != epoch || receiver.pid == 0);
}

}  // namespace

bool SenderState::is_settled(std::size_t index) const noexcept {
  const SharedReply& reply = region_->reply(role_, index);
  return is_over(reply.epoch.load(), region_->header().receiver.load()) ||
         SharedReply::state_of(reply.status.load()) > SharedReply::writing;
}

Result<Buffer> SenderState::outcome(std::size_t index) const {
  SharedReply& reply = region_->reply(role_, index);
  switch (SharedReply::state_of(reply.status.load())) {
    case SharedReply::answered: return Buffer({SharedRegion::bytes_of(reply), reply.size.load()});
    case SharedReply::dropped: return error(Errc::no_reply, call_step).with_sent();
    case SharedReply::oversized:
      return error(Errc::too_large, call_step)
          .with_reason("the reply")
          .with_limit(region_->options().max_message)
          .with_sent();
    default: return error(Errc::no_receiver, call_step).with_sent();
  }
}

// A slot that the receiver is writing stays taken until it has finished or died, or a reply would be torn.
void SenderState::let_go(std::size_t index) noexcept {
  Slot& slot = slots_[index];
  slot.has_caller = false;
  SharedWord& status = region_->reply(role_, index).status;
  std::uint64_t found = SharedReply::word(slot.ticket, SharedReply::waiting);
  if (!status.compare_exchange_strong(found, SharedReply::free)) {
    if (SharedReply::state_of(found) == SharedReply::writing && !is_settled(index)) return;
    status.store(SharedReply::free);
  }
  slot.ticket = 0;
  free_slots_.push_back(index);
  if (grant_one(slot_waiters_)) ++promised_slots_;
}

void SenderState::review() noexcept {
  review_line();
  review_slots();
}

void SenderState::review_slots() noexcept {
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    Slot& slot = slots_[index];
    if (slot.ticket == 0 || !(shut_ || is_settled(index))) continue;
    if (slot.waiter != nullptr) std::exchange(slot.waiter, nullptr)->grant();
    if (shut_ || !slot.has_caller) let_go(index);
  }
  if (shut_) grant_all(slot_waiters_);
}

Result<std::size_t> SenderState::take_slot(ObjectLock& lock, Deadline deadline) {
  if (free_slots_.size() <= promised_slots_ && !shut_) {
    if (auto granted = wait_in(slot_waiters_, lock, deadline, call_step, Subject::callee(name())); !granted) {
      return granted.error()
          .with_peer(name())
          .with_reason("too many calls are under way")
          .with_limit(slots_.size());
    }
    lock.lock();
    if (!shut_) --promised_slots_;
  }
  if (shut_) return error(Errc::closed, call_step);
  const std::size_t index = free_slots_.back();
  free_slots_.pop_back();
  return index;
}

// Spins until any of this sender's calls is answered. tests/models/process_answer.pml checks the protocol.
void SenderState::watch_for_answer(ObjectLock& lock, std::size_t index, Deadline deadline) noexcept {
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr || !scheduler->should_spin_for_process() || ring_.is_watching.load() != 0) return;
  const std::uint64_t answers = ring_.answers.load();
  if (is_settled(index)) return;
  ring_.is_watching.store(1);
  lock.unlock();
  scheduler->spin_for_process([&] { return ring_.answers.load() != answers; }, deadline);
  lock.lock();
  if (shut_) return;  // The ring may be a successor's.
  ring_.is_watching.store(0);
  if (free_slots_.size() + 1 != slots_.size()) review_slots();
}

Result<Buffer> SenderState::call(std::string_view bytes, Deadline deadline) {
  const ReplySignal caller(deadline);
  if (auto begun = caller.begin(); !begun) return begun.error().with_peer(name());
  ObjectLock lock(mutex_);
  const Result<std::size_t> taken = take_slot(lock, deadline);
  if (!taken) {
    lock.unlock();
    return fail_fairly(taken.error());
  }
  const std::size_t index = *taken;
  Slot& slot = slots_[index] = {.ticket = ++ring_.tickets, .has_caller = true};
  const std::uint32_t epoch = std::max(region_->header().receiver.load().epoch, 1U);
  SharedReply& reply = region_->reply(role_, index);
  reply.epoch.store(epoch);
  region_->write_context(role_, index, caller.context());
  reply.status.store(SharedReply::word(slot.ticket, SharedReply::waiting));
  Outgoing outgoing{bytes,
                    {.epoch = epoch,
                     .ticket = slot.ticket,
                     .slot = index,
                     .deadline = caller.deadline().time().time_since_epoch().count()}};
  lock.unlock();

  Result<void> waited = send(&outgoing, deadline);
  lock.lock();
  if (waited && !shut_) watch_for_answer(lock, index, deadline);
  if (waited && !shut_ && !is_settled(index)) {
    const TimePoint began = now();
    Waiter waiter;
    slot.waiter = &waiter;
    const Wake wake = waiter.wait(lock, deadline.time(), call_step, Subject::callee(name()));
    if (!lock) lock.lock();
    slot.waiter = nullptr;
    if (Scheduler* scheduler = Scheduler::current(); scheduler != nullptr && wake == Wake::ready)
      scheduler->on_woken_by_process(began);
    if (wake != Wake::ready && !is_settled(index))
      waited = wake_error(wake, call_step).with_peer(name()).with_sent();
  }
  if (shut_)
    return waited ? error(Errc::closed, call_step).with_sent() : waited.error();  // The slot is not ours.
  try {
    Result<Buffer> result = waited ? outcome(index) : waited.error();
    let_go(index);
    return result;
  } catch (...) {
    let_go(index);
    throw;
  }
}

}  // namespace mt::detail
