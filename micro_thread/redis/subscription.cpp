#include <micro_thread/redis/client.h>

#include <micro_thread/redis/internal/dedicated/subscriber.h>

namespace mt::redis {

Result<Subscription> Client::subscribe(SubscriptionOptions options, Deadline deadline) const {
  const Result<detail::redis::TopologyPointer> entered = state_->enter();
  if (!entered) return entered.error();
  Subscription made(std::make_shared<detail::redis::Subscriber>(state_, std::move(options)));
  if (auto started = made.state_->start((*entered)->with_default(deadline)); !started) return started.error();
  return made;
}

Subscription::~Subscription() {
  if (state_) state_->close();
}

// A copy, as another micro-thread may destroy the handle during a wait.
std::shared_ptr<detail::redis::Subscriber> Subscription::state() const noexcept {
  detail::check(state_ != nullptr, "use of a Redis Subscription that was moved from");
  return state_;
}

Result<Message> Subscription::read(Deadline deadline) { return state()->next(deadline); }

Result<void> Subscription::subscribe(std::string channel, Deadline deadline) {
  return state()->add({false, std::move(channel)}, deadline);
}
Result<void> Subscription::psubscribe(std::string pattern, Deadline deadline) {
  return state()->add({true, std::move(pattern)}, deadline);
}

void Subscription::unsubscribe(std::string channel) { state()->remove({false, std::move(channel)}); }
void Subscription::punsubscribe(std::string pattern) { state()->remove({true, std::move(pattern)}); }

Result<void> Subscription::status() const { return state()->status(); }

}  // namespace mt::redis
