#pragma once

#include <micro_thread/redis/internal/client_state.h>
#include <micro_thread/redis/internal/dedicated/dedicated_pool.h>
#include <micro_thread/redis/subscription.h>

#include <deque>
#include <map>
#include <set>

namespace mt::detail::redis {

using mt::redis::Message;
using mt::redis::SubscriptionOptions;

/// A channel or a pattern.
struct Topic {
  bool is_pattern;
  std::string name;

  auto operator<=>(const Topic&) const = default;
};

/// What a Subscription is. Its keeper makes one connection after another, and sends on each; a child of the
/// keeper's reads.
class Subscriber {
 public:
  Subscriber(std::shared_ptr<ClientState> client, SubscriptionOptions options)
      : client_(std::move(client)), options_(std::move(options)) {}

  /// Subscribes to what the options name. Only this fails for want of a connection.
  [[nodiscard]] Result<void> start(Deadline deadline);
  [[nodiscard]] Result<void> add(const Topic& topic, Deadline deadline);
  void remove(const Topic& topic);
  [[nodiscard]] Result<Message> next(Deadline deadline);
  [[nodiscard]] Result<void> status() const;
  /// Ends the connection, and the waits of `add` and `next`.
  void close() noexcept;

 private:
  struct Interest {
    bool is_asked = false;  ///< On this connection, as is the next.
    bool is_confirmed = false;
    bool was_confirmed = false;  ///< Ever.
    std::optional<Error> refusal{};
  };

  void want(const Topic& topic);
  [[nodiscard]] Result<void> await_confirmation(std::span<const Topic> topics, Deadline deadline,
                                                bool is_first);
  void announce() noexcept;

  void keep() noexcept;
  [[nodiscard]] Error run_session();
  [[nodiscard]] Result<void> write(Borrowed& connection, const Topology& topology, const Task<Error>& reader);
  void add_requests(Batch& batch);
  [[nodiscard]] Error read(Borrowed& connection);
  [[nodiscard]] Result<void> take(const Reply& reply, const Endpoint& peer);
  void queue(const Topic& topic, std::string_view channel, std::string_view payload);
  void note_gap();

  std::shared_ptr<ClientState> client_;
  SubscriptionOptions options_;
  std::map<Topic, Interest> wanted_;
  std::set<Topic> unasked_;
  std::set<Topic> to_leave_;
  /// One for each request that the server has yet to answer: what it subscribes to, if it does.
  std::deque<std::optional<Topic>> unanswered_;
  std::deque<std::optional<Message>> messages_;  // None stands for a gap.
  std::size_t buffered_ = 0;
  std::size_t confirming_ = 0;  // Callers that wait for a confirmation.
  std::optional<Error> outage_;
  TimePoint heard_at_;
  bool is_holding_back_ = false;  // The reader waits for room.
  bool owes_a_gap_ = false;
  bool is_closed_ = false;
  Event news_;  // For callers and the reader. It never stays set.
  Event to_write_;
  TaskSet keeper_;
};

}  // namespace mt::detail::redis
