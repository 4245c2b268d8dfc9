#include <micro_thread/service/internal/outbox.h>

#include <micro_thread/mailbox/detail/reply_slot.h>

namespace mt::detail {

void Posted::on_done(const Error* refusal) noexcept {
  Outbox& outbox = *outbox_;
  if (refusal != nullptr) ++outbox.dropped_;
  --outbox.length_;
  // A refused message may be a call, which only fails once its owner destroys it.
  if (outbox.wants_room_.load() || refusal != nullptr) outbox.owner_.on_mail();
  done_.store(true, std::memory_order_release);  // Last: the owner may then free this, and end.
}

Result<void> Outbox::check_room(const SendQueue& queue) noexcept {
  if (length_.load() < capacity_) return {};
  wants_room_.store(true);  // A receiver sees this, or its room is seen by `take_room_notice`.
  return Error(Errc::full, "post", queue.name())
      .with_reason("so is the sender's outbox")
      .with_limit(capacity_);
}

void Outbox::add(std::shared_ptr<SendQueue> queue, std::unique_ptr<Posted> posted) {
  tidy();
  posted->outbox_ = this;
  posted->queue_ = std::move(queue);
  Posted& added = *posted_.emplace_back(std::move(posted));
  ++length_;
  added.queue_->enqueue(added);
}

bool Outbox::take_room_notice() noexcept {
  return wants_room_.load() && length_.load() < capacity_ && wants_room_.exchange(false);
}

void Outbox::tidy() noexcept {
  const std::uint64_t drops = dropped_.load();
  const bool has_refused = std::exchange(tidied_drops_, drops) != drops;
  if (!has_refused && posted_.size() <= 2 * length_.load()) return;
  const DropCause cause(Errc::closed);
  std::erase_if(posted_, [&](const std::unique_ptr<Posted>& posted) {
    // The owner can hear of a refusal before the mark is set. The receiver's lock waits that out.
    if (has_refused) posted->queue_->synchronise();
    return posted->done_.load(std::memory_order_acquire);
  });
}

void Outbox::abandon() noexcept {
  // Newest first: withdrawing one serves the line, which must not let a later message overtake it.
  const DropCause cause(Errc::closed);
  for (; !posted_.empty(); posted_.pop_back()) {
    if (!posted_.back()->queue_->withdraw(*posted_.back())) continue;
    ++dropped_;
    --length_;
  }
}

}  // namespace mt::detail
