#include <gtest/gtest.h>
#include <micro_thread/micro_thread.h>

#include <algorithm>
#include <ranges>

#include "eventually.h"
#include "resp.h"
#include "server_kinds.h"

namespace servers {
namespace {

constexpr int caller_count = 50;

mt::Result<mt::Buffer> call(const ServerProcess& server, std::initializer_list<std::string_view> words) {
  return mt::tcp_sendrcv(server.address(), resp::command(words), resp::framing(), patience);
}

/// A call whose reply, if one comes, must be its own.
mt::Result<void> echo(const ServerProcess& server) {
  static int calls = 0;
  const std::string text = fmt::format("call {}", ++calls);
  const auto reply = call(server, {"ECHO", text});
  if (!reply) return reply.error();
  EXPECT_EQ(resp::bulk_string(*reply), text);
  return {};
}

/// Calls without a pause until it is cancelled.
struct Caller {
  int replies_in_a_row = 0;
  int refusals = 0;

  void run(const ServerProcess& server, const bool& server_is_up) {
    while (true) {
      const bool was_up = server_is_up;
      const int refusals_before = refusals;
      const mt::Result<void> outcome = echo(server);
      if (outcome) {
        ++replies_in_a_row;
        continue;
      }
      const mt::Error& error = outcome.error();
      if (error == mt::Errc::cancelled) return;
      replies_in_a_row = 0;
      if (error == std::errc::connection_refused) {
        ++refusals;
        EXPECT_FALSE(error.may_have_been_sent()) << error;
      } else {
        EXPECT_TRUE(error == std::errc::connection_reset || error == std::errc::broken_pipe) << error;
      }
      EXPECT_EQ(error.peer(), server.address().to_string());
      EXPECT_FALSE(was_up && refusals_before > 0) << "a call begun after the restart failed: " << error;
      mt::yield();
    }
  }
};

const ServerKind guarded_redis{"redis-server",
                               [](std::uint16_t port) {
                                 Command arguments = redis.arguments(port);
                                 arguments.insert(arguments.end(), {"--requirepass", "hunter2"});
                                 return arguments;
                               },
                               [](const mt::Endpoint& address) {
                                 const auto reply =
                                     mt::tcp_sendrcv(address, resp::command({"PING"}), resp::framing(),
                                                     patience, {.pooled = false});
                                 return reply && reply->view().starts_with("-NOAUTH");
                               }};

mt::Codec redis_with_password(std::string password) {
  return {.framing = resp::framing(),
          .handshake = [password = std::move(password)](mt::Handshake& connection) -> mt::Result<void> {
            const mt::Result<mt::Buffer> reply = connection.call(resp::command({"AUTH", password}));
            if (!reply) return reply.error();
            if (*reply == "+OK\r\n") return {};
            return mt::Error(std::errc::permission_denied, "log in").with_peer_message(*reply);
          }};
}

class RedisRestart : public testing::Test {
 protected:
  void SetUp() override { need_server(redis); }
};

TEST_F(RedisRestart, BusyCallersFailWithTheCauseAndThenRecover) {
  mt::run([] {
    ServerProcess server(redis);
    bool server_is_up = true;
    std::vector<Caller> callers(caller_count);
    mt::TaskGroup<> running;
    for (Caller& caller : callers) running.spawn([&] { caller.run(server, server_is_up); }).value();
    const auto soon_all = [&](auto holds) {
      return eventually([&] { return std::ranges::all_of(callers, holds); });
    };
    const auto is_served = [](const Caller& caller) { return caller.replies_in_a_row >= 20; };
    ASSERT_TRUE(soon_all(is_served));

    server_is_up = false;
    server.kill();
    ASSERT_TRUE(soon_all([](const Caller& caller) { return caller.refusals > 0; }));

    server.restart();
    server_is_up = true;
    EXPECT_TRUE(soon_all(is_served));
    running.cancel();
    running.wait_all();
  });
}

TEST_F(RedisRestart, CallsInFlightFailAsPossiblySent) {
  mt::run([] {
    ServerProcess server(redis);
    mt::TaskGroup<mt::Buffer> blocked;
    for (int i = 0; i < caller_count; ++i)
      blocked.spawn([&] { return call(server, {"BLPOP", "an empty list", "0"}); }).value();
    const std::string all_blocked = fmt::format("blocked_clients:{}\r\n", caller_count);
    ASSERT_TRUE(eventually([&] {
      return call(server, {"INFO", "clients"}).value().view().find(all_blocked) != std::string::npos;
    }));

    server.kill();
    blocked.wait_all();
    for (std::size_t i = 0; i < blocked.size(); ++i) {
      ASSERT_FALSE(blocked[i].has_value());
      EXPECT_EQ(blocked[i].error(), std::errc::connection_reset);
      EXPECT_TRUE(blocked[i].error().may_have_been_sent());
    }
  });
}

TEST_F(RedisRestart, IdleConnectionsToTheOldProcessFailNoCall) {
  mt::run([] {
    ServerProcess server(redis);
    const auto expect_replies = [&] {
      for (const auto& outcome :
           mt::exec_all_task(std::views::iota(0, caller_count), [&](int) { return echo(server); }))
        EXPECT_TRUE(outcome.has_value()) << outcome.error();
    };
    expect_replies();
    const std::size_t idle = mt::pool_stats().idle;
    ASSERT_GT(idle, 0U);

    server.kill();
    server.restart();
    expect_replies();
    EXPECT_EQ(mt::pool_stats().discarded, idle);
  });
}

TEST_F(RedisRestart, ABackendLogsInAgainBeforeAnyCommand) {
  mt::run([] {
    ServerProcess server(guarded_redis);
    const mt::Backend backend(redis_with_password("hunter2"), {.addresses = {server.address().to_string()}});
    const auto is_served = [&] {
      const auto replies = mt::exec_all_task(std::views::iota(0, caller_count), [&](int) {
        return backend.call(resp::command({"PING"}), patience);
      });
      for (const auto& reply : replies) EXPECT_TRUE(!reply || *reply == "+PONG\r\n") << reply->view();
      return std::ranges::all_of(replies, [](const auto& reply) { return reply.has_value(); });
    };
    ASSERT_TRUE(is_served());
    server.kill();
    EXPECT_FALSE(is_served());
    server.restart();
    EXPECT_TRUE(eventually(is_served));
  });
}

TEST_F(RedisRestart, AWrongPasswordFailsCallsUnsentAndIsNotShown) {
  mt::run([] {
    const ServerProcess server(guarded_redis);
    const mt::Backend backend(redis_with_password("swordfish"),
                              {.addresses = {server.address().to_string()}});
    const auto reply = backend.call(resp::command({"PING"}), patience);
    ASSERT_TRUE(reply.failed_with(std::errc::permission_denied));
    EXPECT_FALSE(reply.error().may_have_been_sent());
    EXPECT_TRUE(reply.error().peer_message().starts_with("-WRONGPASS")) << reply.error();
    EXPECT_EQ(reply.error().message().find("swordfish"), std::string::npos);
  });
}

}  // namespace
}  // namespace servers
