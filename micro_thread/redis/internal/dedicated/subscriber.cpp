// A subscription as its callers see it.

#include <micro_thread/redis/internal/dedicated/subscriber.h>

namespace mt::detail::redis {
namespace {

std::size_t footprint(const Message& message) noexcept {
  return sizeof message + message.channel.size() + message.pattern.size() + message.payload.size();
}

}  // namespace

Result<void> Subscriber::start(Deadline deadline) {
  if (options_.max_buffered == 0 || options_.keepalive <= Duration::zero()) {
    return Error(std::errc::invalid_argument, "subscribe")
        .with_reason("max_buffered and keepalive must be positive");
  }
  std::vector<Topic> topics;
  topics.reserve(options_.channels.size() + options_.patterns.size());
  for (const std::string& channel : options_.channels) topics.push_back({false, channel});
  for (const std::string& pattern : options_.patterns) topics.push_back({true, pattern});
  for (const Topic& topic : topics) want(topic);
  if (auto spawned = keeper_.spawn([this] { keep(); }, {.name = "redis subscription"}); !spawned)
    return spawned;
  return await_confirmation(topics, deadline, true);
}

void Subscriber::want(const Topic& topic) {
  if (wanted_.try_emplace(topic).second) unasked_.insert(topic);
  to_write_.set();
}

Result<void> Subscriber::add(const Topic& topic, Deadline deadline) {
  const Result<TopologyPointer> topology = client_->enter();
  if (!topology) return topology.error();
  const bool is_new = !wanted_.contains(topic);
  want(topic);
  Result<void> confirmed = await_confirmation({&topic, 1}, (*topology)->with_default(deadline), false);
  if (!confirmed && is_new) remove(topic);
  return confirmed;
}

void Subscriber::remove(const Topic& topic) {
  check(client_->enter().has_value(), "a Redis Subscription was used from outside its scheduler");
  const auto found = wanted_.find(topic);
  if (found == wanted_.end()) return;
  if (found->second.is_asked) to_leave_.insert(topic);
  unasked_.erase(topic);
  wanted_.erase(found);
  // So that the answer to an old request does not confirm a later one.
  std::ranges::replace(unanswered_, std::optional(topic), std::optional<Topic>());
  to_write_.set();
  announce();
}

Result<void> Subscriber::await_confirmation(std::span<const Topic> topics, Deadline deadline, bool is_first) {
  while (!topics.empty()) {
    const auto found = wanted_.find(topics.front());
    if (is_closed_ || found == wanted_.end()) return Error(Errc::closed, "subscribe");
    if (found->second.is_confirmed) {
      topics = topics.subspan(1);
      continue;
    }
    if (found->second.refusal) return *found->second.refusal;
    if (is_first && outage_) return *outage_;
    if (confirming_++ == 0 && is_holding_back_) announce();
    const Result<void> waited = news_.wait(deadline);
    --confirming_;
    if (!waited) return waited.error().with_step("subscribe");
  }
  return {};
}

Result<Message> Subscriber::next(Deadline deadline) {
  if (const Result<TopologyPointer> entered = client_->enter(); !entered) return entered.error();
  if (auto begun = begin_timed_wait(deadline, "wait for a message"); !begun) return begun.error();
  while (!is_closed_) {
    if (messages_.empty()) {
      if (auto waited = news_.wait(deadline); !waited) return waited.error().with_step("wait for a message");
      continue;
    }
    std::optional<Message> message = std::move(messages_.front());
    messages_.pop_front();
    if (!message) {
      if (options_.on_gap) options_.on_gap();
      continue;
    }
    buffered_ -= footprint(*message);
    if (is_holding_back_ && buffered_ <= options_.max_buffered / 2) announce();
    return std::move(*message);
  }
  return Error(Errc::closed, "wait for a message");
}

void Subscriber::queue(const Topic& topic, std::string_view channel, std::string_view payload) {
  if (!wanted_.contains(topic)) return;
  // The reader goes on past the limit only to reach a confirmation.
  if (buffered_ >= options_.max_buffered) return note_gap();
  Message message{std::string(channel), topic.is_pattern ? topic.name : "", std::string(payload)};
  const std::size_t size = footprint(message);
  messages_.emplace_back(std::move(message));
  buffered_ += size;
  if (messages_.size() == 1) announce();
}

void Subscriber::note_gap() {
  if (messages_.empty() || messages_.back()) messages_.emplace_back();
  announce();
}

Result<void> Subscriber::status() const {
  if (is_closed_) return Error(Errc::closed, "subscribe");
  if (outage_) return *outage_;
  for (const auto& [topic, interest] : wanted_) {
    if (interest.refusal) return *interest.refusal;
  }
  return {};
}

void Subscriber::announce() noexcept {
  news_.set();
  news_.reset();
}

void Subscriber::close() noexcept {
  is_closed_ = true;
  announce();
  keeper_.cancel_and_join();
}

}  // namespace mt::detail::redis
