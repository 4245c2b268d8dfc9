#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace mt::detail::redis {
class Subscriber;
}  // namespace mt::detail::redis

namespace mt::redis {

/// A published message.
struct Message {
  std::string channel;  ///< Where it was published.
  std::string pattern;  ///< The one that matched. Empty if the channel itself is subscribed to.
  std::string payload;  ///< Its bytes.
};

/// What `Client::subscribe` subscribes to, and how.
struct SubscriptionOptions {
  /// Channels, for SUBSCRIBE.
  std::vector<std::string> channels{};
  /// Patterns, for PSUBSCRIBE.
  std::vector<std::string> patterns{};
  /// Runs inside `read`, at the place where messages may have been missed, once the subscriptions are back.
  std::function<void()> on_gap{};
  /// Past this many bytes of messages that `read` has not taken, it stops reading from the server.
  std::size_t max_buffered = std::size_t{4} << 20U;
  /// How often it sends a PING, to check that the server still answers.
  Duration keepalive = std::chrono::seconds(5);
};

/// What `Client::subscribe` gives. After a lost connection it connects and subscribes again by itself. Use it
/// on the client's scheduler. Destroying it unsubscribes, and fails those who wait with `Errc::closed`.
class Subscription {
 public:
  Subscription(Subscription&&) noexcept = default;
  Subscription& operator=(Subscription other) noexcept {
    state_.swap(other.state_);
    return *this;
  }
  ~Subscription();

  /// Parks until there is a message. It fails only at a deadline, a cancel or a stop: not in an outage.
  [[nodiscard]] Result<Message> read(Deadline deadline = {});

  /// Adds a channel, and returns once the server has confirmed it. After a failure, it is not subscribed to.
  [[nodiscard]] Result<void> subscribe(std::string channel, Deadline deadline = {});
  /// Like `subscribe`, for a pattern.
  [[nodiscard]] Result<void> psubscribe(std::string pattern, Deadline deadline = {});
  /// Drops a channel. Messages that have already come are still given out.
  void unsubscribe(std::string channel);
  /// Like `unsubscribe`, for a pattern.
  void punsubscribe(std::string pattern);

  /// Succeeds while it gets all its messages, and else gives the cause of the outage.
  [[nodiscard]] Result<void> status() const;

 private:
  friend class Client;
  explicit Subscription(std::shared_ptr<detail::redis::Subscriber> state) noexcept
      : state_(std::move(state)) {}
  [[nodiscard]] std::shared_ptr<detail::redis::Subscriber> state() const noexcept;

  std::shared_ptr<detail::redis::Subscriber> state_;
};

}  // namespace mt::redis
