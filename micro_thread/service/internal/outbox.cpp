#include <micro_thread/service/internal/outbox.h>

namespace mt::detail {

void Posted::on_done(const Error* refusal) noexcept {
  OutboxLane& lane = *lane_;
  Outbox& outbox = *lane.outbox;
  if (refusal != nullptr) ++outbox.dropped_;
  --outbox.length_;
  const bool emptied = --lane.waiting == 0;
  const bool wanted = lane.wants_room.exchange(false);
  if (wanted) outbox.has_notice_.store(true);
  if (wanted || emptied) outbox.owner_.on_mail();
}

Result<void> Outbox::check_room(const SendQueue& queue) noexcept {
  const auto found = lanes_.find(&queue);
  if (found == lanes_.end() || found->second.waiting.load() < capacity_) return {};
  found->second.wants_room.store(true);  // The receiver sees this, or has its room seen below.
  if (found->second.waiting.load() < capacity_) return {};
  return Error(Errc::full, "post", queue.name())
      .with_reason("so is the sender's outbox")
      .with_limit(capacity_);
}

void Outbox::add(std::shared_ptr<SendQueue> queue, std::unique_ptr<Posted> posted) {
  OutboxLane& lane = lanes_[queue.get()];
  if (lane.queue == nullptr) {
    lane.outbox = this;
    lane.queue = std::move(queue);
  }
  Posts done;
  if (lane.posts.size() > capacity_) take_done(lane, done);
  posted->lane_ = &lane;
  Posted& added = *lane.posts.emplace_back(std::move(posted));
  ++lane.waiting;
  ++length_;
  lane.queue->enqueue(added);
}

void Outbox::take_done(OutboxLane& lane, Posts& done) {
  std::size_t count = lane.posts.size() - lane.waiting.load();
  if (count != 0) lane.queue->synchronise();  // The receiver may still be inside `on_done`.
  for (; count != 0; --count, lane.posts.pop_front()) done.push_back(std::move(lane.posts.front()));
}

void Outbox::tidy() {
  Posts done;
  for (auto lane = lanes_.begin(); lane != lanes_.end();) {
    take_done(lane->second, done);
    lane = lane->second.posts.empty() ? lanes_.erase(lane) : std::next(lane);
  }
}

void Outbox::abandon() noexcept {
  while (!lanes_.empty()) {
    auto entry = lanes_.extract(lanes_.begin());
    OutboxLane& lane = entry.mapped();
    // Newest first: withdrawing one serves the line, which must not let a later message overtake it.
    for (auto post = lane.posts.rbegin(); post != lane.posts.rend() && lane.queue->withdraw(**post); ++post) {
      ++dropped_;
      --length_;
    }
  }
}

}  // namespace mt::detail
