#include <hiredis/hiredis.h>

#include "overlap.h"

namespace servers {
namespace {

class RedisClient {
 public:
  explicit RedisClient(const ServerProcess& server)
      : context_(redisConnect("localhost", server.address().port()), redisFree) {}

  /// The reply's text, an array's last, or the failure.
  std::string ask(const std::string& command) const {
    if (context_->err != 0) return context_->errstr;
    const std::unique_ptr<redisReply, void (*)(void*)> reply(
        static_cast<redisReply*>(redisCommand(context_.get(), command.c_str())), freeReplyObject);
    if (!reply) return context_->errstr;
    const redisReply& last = reply->elements != 0 ? *reply->element[reply->elements - 1] : *reply;
    return last.str != nullptr ? last.str : "";
  }

 private:
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
};

class Hiredis : public testing::Test {
 protected:
  void SetUp() override { need_server(redis); }
};

TEST_F(Hiredis, TwoHundredBlockingPopsOverlap) {
  mt::run([] {
    const ServerProcess server(redis);
    const mt::HookScope hooks;
    const auto push = [&] {
      const RedisClient pusher(server);
      ASSERT_TRUE(eventually(
          [&] { return pusher.ask("INFO clients").find("blocked_clients:200") != std::string::npos; }));
      for (int i = 0; i < 200; ++i) pusher.ask(fmt::format("LPUSH list{0} item{0}", i));
    };
    const mt::Task<> pushing = mt::spawn(push).value();
    const auto pop = [&](std::size_t index) {
      EXPECT_EQ(RedisClient(server).ask(fmt::format("BLPOP list{} 0", index)), fmt::format("item{}", index));
    };
    EXPECT_EQ(most_at_once(200, pop), 200);
  });
}

TEST_F(Hiredis, ADeadlineCutsAPopShort) {
  mt::run([] {
    const ServerProcess server(redis);
    const RedisClient client(server);
    EXPECT_THAT(cut_short([&] { return client.ask("BLPOP nothing 0"); }), testing::HasSubstr("time"));
  });
}

}  // namespace
}  // namespace servers
