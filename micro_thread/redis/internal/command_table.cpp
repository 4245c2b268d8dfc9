#include <micro_thread/redis/internal/command_table.h>

#include <algorithm>
#include <array>

namespace mt::detail::redis {
namespace {

using Use = CommandRow::Use;
using Key = CommandRow::Key;

/// Commands that the client treats alike.
struct Family {
  Use use;
  Key key;
  std::string_view names;  ///< Each ends with a space.
  const char* advice = nullptr;
};

constexpr Family families[]{
    {Use::write, Key::first, "other "},
    {Use::read, Key::first,
     "BITCOUNT BITFIELD_RO BITPOS DUMP EXISTS EXPIRETIME GEODIST GEOHASH GEOPOS GEORADIUSBYMEMBER_RO "
     "GEORADIUS_RO GEOSEARCH GET GETBIT GETRANGE HEXISTS HEXPIRETIME HGET HGETALL HKEYS HLEN HMGET "
     "HPEXPIRETIME HPTTL HRANDFIELD HSCAN HSTRLEN HTTL HVALS LCS LINDEX LLEN LPOS LRANGE MGET PEXPIRETIME "
     "PFCOUNT PTTL SCARD SDIFF SINTER SISMEMBER SMEMBERS SMISMEMBER SORT_RO SRANDMEMBER SSCAN STRLEN SUBSTR "
     "SUNION TOUCH TTL TYPE XLEN XPENDING XRANGE XREVRANGE ZCARD ZCOUNT ZLEXCOUNT ZMSCORE ZRANDMEMBER ZRANGE "
     "ZRANGEBYLEX ZRANGEBYSCORE ZRANK ZREVRANGE ZREVRANGEBYLEX ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE "},
    {Use::read, Key::none,
     "COMMAND DBSIZE ECHO INFO KEYS LASTSAVE LOLWUT PING PUBSUB RANDOMKEY ROLE SCAN TIME "},
    {Use::read, Key::second, "OBJECT XINFO "},
    {Use::read, Key::count_first, "SINTERCARD ZDIFF ZINTER ZINTERCARD ZUNION "},
    {Use::read, Key::count_second, "EVALSHA_RO EVAL_RO FCALL_RO "},
    {Use::write, Key::first,
     "APPEND BITFIELD COPY DECR DECRBY DEL EXPIRE EXPIREAT GEOADD GEORADIUS GEORADIUSBYMEMBER "
     "GEOSEARCHSTORE GETDEL GETEX GETSET HDEL HEXPIRE HEXPIREAT HINCRBY HINCRBYFLOAT HMSET HPERSIST "
     "HPEXPIRE HPEXPIREAT HSET HSETNX INCR INCRBY INCRBYFLOAT LINSERT LMOVE LPOP LPUSH LPUSHX LREM LSET "
     "LTRIM MOVE MSET MSETNX PERSIST PEXPIRE PEXPIREAT PFADD PFMERGE PSETEX RENAME RENAMENX RESTORE RPOP "
     "RPOPLPUSH RPUSH RPUSHX SADD SDIFFSTORE SET SETBIT SETEX SETNX SETRANGE SINTERSTORE SMOVE SORT SPOP "
     "SPUBLISH SREM SUNIONSTORE UNLINK XACK XADD XAUTOCLAIM XCLAIM XDEL XSETID XTRIM ZADD ZDIFFSTORE "
     "ZINCRBY ZINTERSTORE ZPOPMAX ZPOPMIN ZRANGESTORE ZREM ZREMRANGEBYLEX ZREMRANGEBYRANK ZREMRANGEBYSCORE "
     "ZUNIONSTORE "},
    {Use::write, Key::none,
     "ACL BGREWRITEAOF BGSAVE CLUSTER CONFIG DEBUG FAILOVER FLUSHALL FLUSHDB FUNCTION LATENCY MODULE PUBLISH "
     "REPLICAOF SAVE SENTINEL SHUTDOWN SLAVEOF SLOWLOG SWAPDB "},
    {Use::write, Key::second, "BITOP MEMORY XGROUP "},
    {Use::write, Key::count_first, "LMPOP ZMPOP "},
    {Use::write, Key::count_second, "EVAL EVALSHA FCALL "},
    {Use::write, Key::migrate, "MIGRATE "},
    {Use::blocking, Key::first, "BLMOVE BLPOP BRPOP BRPOPLPUSH BZPOPMAX BZPOPMIN "},
    {Use::blocking, Key::count_second, "BLMPOP BZMPOP "},
    {Use::stream_read, Key::after_streams, "XREAD XREADGROUP "},
    {Use::wait, Key::none, "WAIT WAITAOF "},
    {Use::by_subcommand, Key::none, "CLIENT SCRIPT ",
     "that subcommand would change a connection that other calls share: use a connection of your own"},
    {Use::refused, Key::none, "AUTH ",
     "every connection logs in by itself: give the user and the password in the URL or the options"},
    {Use::refused, Key::none, "SELECT ",
     "calls share their connection: give the database in the URL or the options, with a client for each"},
    {Use::refused, Key::none, "DISCARD EXEC MULTI ",
     "calls share their connection: use Client::multi or Client::watch for a transaction"},
    {Use::refused, Key::none, "UNWATCH WATCH ", "calls share their connection: use Client::watch"},
    {Use::refused, Key::none, "PSUBSCRIBE PUNSUBSCRIBE SSUBSCRIBE SUBSCRIBE SUNSUBSCRIBE UNSUBSCRIBE ",
     "calls share their connection: use Client::subscribe"},
    {Use::refused, Key::none, "ASKING READONLY READWRITE ",
     "the client routes a cluster's commands by itself: set the option cluster"},
    {Use::refused, Key::none, "QUIT RESET ",
     "calls share their connection: destroy the client to close its connections"},
    {Use::refused, Key::none, "HELLO MONITOR PSYNC REPLCONF SYNC ",
     "it would change the protocol of a connection that other calls share: use a connection of your own"},
};

constexpr std::size_t row_count = [] {
  std::size_t count = 0;
  for (const Family& family : families)
    count += static_cast<std::size_t>(std::ranges::count(family.names, ' '));
  return count;
}();

constexpr std::array<CommandRow, row_count> all_rows = [] {
  std::array<CommandRow, row_count> rows{};
  std::size_t count = 0;
  for (const Family& family : families) {
    for (std::size_t start = 0, end = 0; end < family.names.size(); ++end) {
      if (family.names[end] != ' ') continue;
      rows[count++] = {family.names.substr(start, end - start), family.use, family.key, family.advice};
      start = end + 1;
    }
  }
  return rows;
}();

constexpr std::size_t longest_name = 24;
constexpr std::size_t index_size = 1024;

/// The same in any case.
constexpr std::size_t place_in_index(std::string_view name) noexcept {
  std::size_t hash = 0;
  for (const char letter : name) hash = 31 * hash + (static_cast<unsigned char>(letter) | 0x20U);
  return hash % index_size;
}

/// Rows by their names, with linear probing. 0 is a free place.
constexpr std::array<std::uint16_t, index_size> row_index = [] {
  std::array<std::uint16_t, index_size> index{};
  for (std::uint16_t row = 1; row < row_count; ++row) {
    std::size_t place = place_in_index(all_rows[row].name);
    while (index[place] != 0) place = (place + 1) % index_size;
    index[place] = row;
  }
  return index;
}();

}  // namespace

bool is_word(std::string_view word, std::string_view capitals) noexcept {
  return std::ranges::equal(word, capitals, [](char letter, char capital) {
    return letter == capital || (letter >= 'a' && letter <= 'z' && letter - 'a' + 'A' == capital);
  });
}

std::span<const CommandRow> command_rows() noexcept { return all_rows; }

std::uint16_t find_row(std::string_view name) noexcept {
  if (name.size() > longest_name) return 0;
  std::size_t place = place_in_index(name);
  while (row_index[place] != 0 && !is_word(name, all_rows[row_index[place]].name))
    place = (place + 1) % index_size;
  return row_index[place];
}

}  // namespace mt::detail::redis
