#pragma once

#include <micro_thread/redis/client.h>

#include "redis_server.h"
#include "resp.h"
#include "server_test.h"

#define REDIS_TEST(suite, name) SERVER_TEST("redis-server", suite, name)

using mt::redis::Client;
using mt::redis::Code;
using mt::redis::Command;
using mt::redis::Reply;
using servers::RedisServer;
using testing::Not;
using MaybeText = std::optional<std::string>;

/// The reply as text, or the error's message.
inline std::string shown(const mt::Result<Reply>& reply) {
  return reply ? to_string(*reply) : reply.error().message();
}

inline std::vector<std::string> shown(const std::vector<mt::Result<Reply>>& replies) {
  std::vector<std::string> texts;
  texts.reserve(replies.size());
  for (const auto& reply : replies) texts.push_back(shown(reply));
  return texts;
}

inline std::string url_of(const mt::Endpoint& address) { return "redis://" + address.to_string(); }

/// The client's next message, as "channel=payload".
inline std::string next_of(mt::redis::Subscription& subscription) {
  const auto message = subscription.read(servers::patience);
  return message ? message->channel + "=" + message->payload : message.error().message();
}

/// Each caller counts in a key of its own, and reads another that only it knows the value of.
class RedisLoad {
 public:
  explicit RedisLoad(const Client& client, mt::Duration timeout = 300ms)
      : load(callers, [=, this](int caller) {
          const std::string text = fmt::format("{} {}", caller, ++calls_);
          const auto echo = client.call<std::string>({"EVAL_RO", "return ARGV[1]", 1, caller, text}, timeout);
          EXPECT_EQ(echo.value_or(text), text);
          return counters_.at(static_cast<std::size_t>(caller))
                     .check(client.call<long>({"INCR", fmt::format("counter:{}", caller)}, timeout)) &&
                 echo;
        }) {}

  void allow_lost_writes() {
    for (CheckedCounter& counter : counters_) counter.may_lose_writes = true;
  }

 private:
  static constexpr int callers = 24;

  std::array<CheckedCounter, callers> counters_;
  int calls_ = 0;

 public:
  SteadyLoad load;
};
