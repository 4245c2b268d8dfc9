// Each command or statement gives back the bytes that it was given.

#include "calls.h"

namespace soak {
namespace {

template <class T>
Checked expect_equal(const mt::Result<T>& reply, const std::type_identity_t<T>& wanted, const char* way) {
  return reply ? expect(*reply == wanted, way) : Checked();
}

}  // namespace

Checked StoreCalls::redis(Dice& dice) const {
  const std::string key = fmt::format("{:x}", dice());
  const std::string value(make_request(dice(), largest_frame));
  const std::uint64_t way = dice() % 1000;
  if (way < 5) {
    // The list expires, so that nothing piles up when the pop fails.
    if (!redis_.multi({{"RPUSH", key, value}, {"EXPIRE", key, 5}})) return {};
    using Popped = std::pair<std::string, std::string>;
    return expect_equal(redis_.call<Popped>("BLPOP", key, 1), {key, value}, "a blocking Redis command");
  }
  if (way < 100) {
    using Replies = std::tuple<std::string, std::string>;
    return expect_equal(redis_.multi<Replies>({{"SET", key, value}, {"GETDEL", key}}), {"OK", value},
                        "a Redis transaction");
  }
  if (way < 200) {
    static const mt::redis::Script echo("return ARGV[1]");
    return expect_equal(redis_.eval<std::string>(echo, {}, value), value, "a Redis script");
  }
  return expect_equal(redis_.call<std::string>({"ECHO", value}, {}, {.idempotent = way % 2 == 0}), value,
                      "a Redis command");
}

Checked StoreCalls::postgres(Dice& dice) const {
  const std::string value = fmt::format("{:x}", dice());
  const mt::postgres::Query echo("SELECT $1::text", value);
  const auto only_value = [](const mt::postgres::Rows& rows) { return rows.one<std::string>(); };
  const std::uint64_t way = dice() % 100;
  if (way >= 10) {
    return expect_equal(postgres_.query(echo, {}, {.idempotent = way % 2 == 0}).and_then(only_value), value,
                        "a PostgreSQL query");
  }
  auto transaction = postgres_.begin();
  if (!transaction) return {};
  const Checked checked =
      expect_equal(transaction->query(echo).and_then(only_value), value, "a PostgreSQL transaction");
  return way % 2 == 0 || transaction->commit() ? checked : Checked();  // The others roll back.
}

}  // namespace soak
