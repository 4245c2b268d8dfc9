// Replies as bytes, and a cluster's slots.

#include <micro_thread/redis/internal/cluster/slots.h>
#include <micro_thread/redis/internal/reply_reader.h>

#include <random>

#include "support.h"

namespace {

/// Each reply as text, and then the failure if there is one.
std::vector<std::string> read_in_pieces(std::string_view bytes, mt::FunctionRef<std::size_t()> piece_size) {
  mt::detail::redis::ReplyReader reader(10'000);
  std::vector<std::string> replies;
  while (!bytes.empty()) {
    std::string_view piece = bytes.substr(0, piece_size());
    bytes.remove_prefix(piece.size());
    while (true) {
      const mt::Result<Reply*> reply = reader.next(piece);
      if (reply && *reply == nullptr) break;
      replies.push_back(reply ? to_string(**reply) : reply.error().message());
      if (!reply) return replies;
    }
  }
  return replies;
}

std::vector<std::string> read_whole(std::string_view bytes) {
  return read_in_pieces(bytes, [] { return SIZE_MAX; });
}

}  // namespace

TEST(ReplyReader, AnySplitOfTheBytesGivesTheSameReplies) {
  const std::string bytes =
      "+OK\r\n:-5\r\n$4\r\n\r\n\r\n\r\n$-1\r\n*3\r\n*1\r\n$0\r\n\r\n-ERR no\r\n*-1\r\n*0\r\n";
  const std::vector<std::string> whole = read_whole(bytes);
  EXPECT_THAT(whole,
              ElementsAre("OK", "-5", R"("\r\n\r\n")", "nil", R"([[""], error("ERR no"), nil])", "[]"));
  for (unsigned seed = 1; seed <= 200; ++seed) {
    std::minstd_rand random(seed);
    ASSERT_EQ(read_in_pieces(bytes, [&] { return 1 + random() % 7; }), whole) << seed;
  }
}

TEST(ReplyReader, WhatIsMalformedOrPastTheLimitIsRefusedAtOnce) {
  for (const char* bytes : {"HTTP/1.1 400 Bad Request\r\n", "$2\r\nabcd\r\n", ":x\r\n", "%1\r\n"})
    EXPECT_THAT(read_whole(bytes), ElementsAre(HasSubstr("Malformed"))) << bytes;
  std::string deep;
  for (int level = 0; level < 20; ++level) deep += "*1\r\n";
  for (const std::string& bytes :
       {std::string("$999999\r\n"), std::string("*999999\r\n"), '+' + std::string(20'000, 'x'), deep})
    EXPECT_THAT(read_whole(bytes), ElementsAre(HasSubstr("too large"))) << bytes.substr(0, 12);
}

REDIS_TEST(Slots, AreThoseThatRedisComputes) {
  const servers::ReservedPort bus;
  const RedisServer server(
      {"--cluster-enabled", "yes", "--cluster-port", std::to_string(bus.address().port())});
  const Client redis(server.url());
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 500; ++round) {
    std::string key;
    while (random() % 8 != 0) key += "{}{}ab\xff"[random() % 8];
    ASSERT_EQ(mt::detail::redis::slot_of(key), redis.call<int>("CLUSTER", "KEYSLOT", key).value()) << key;
  }
}

REDIS_TEST(CommandTable, AgreesWithRedisOnWhatOnlyReadsAndWhereTheKeyIs) {
  const RedisServer server;
  const Reply all = Client(server.url()).call("COMMAND").value();
  ASSERT_GT(all.items().size(), 200);
  for (const Reply& entry : all.items()) {
    const std::span<const Reply> facts = entry.items();
    const Command command(facts[0].text(), "one", "two");
    const std::string flags = to_string(facts[2]);
    if (!mt::detail::redis::check_command(command)) continue;
    EXPECT_FALSE(mt::detail::redis::is_read(command) && flags.find("write") != std::string::npos)
        << command.name();
    if (flags.find("blocking") != std::string::npos && !command.name().starts_with("xread")) {
      EXPECT_TRUE(mt::detail::redis::check_command(command).value()) << command.name();
    }
    if (facts[3].integer() == 1) {
      EXPECT_TRUE(command.name() == "migrate" || mt::detail::redis::first_key(command) == "one")
          << command.name();
    }
  }
}
