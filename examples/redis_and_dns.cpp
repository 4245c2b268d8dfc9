// Fans out 1,000 calls to Redis over one pipelined connection, then 1,000 to dnsmasq over pooled UDP,
// and checks each reply against its request. It stores nothing in either.

#include <micro_thread/micro_thread.h>
#include <micro_thread/redis/client.h>

#include <algorithm>
#include <ranges>

#include "protocols/dns.h"

using namespace std::chrono_literals;

namespace {

constexpr std::string_view usage = R"(usage: redis_and_dns REDIS_HOST:PORT DNS_HOST:PORT

For example, start these two, then run: redis_and_dns localhost:6380 localhost:5300
  redis-server --bind 127.0.0.1 --port 6380 --save ''
  dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces \
          --listen-address=127.0.0.1 --port=5300 --synth-domain=example.test,10.0.0.0/16
)";

constexpr int call_count = 1000;
constexpr auto call_timeout = 10s;

/// Makes the call of that number. It succeeds only if the reply is the right one.
using Call = mt::FunctionRef<mt::Result<void>(int number)>;

mt::Error wrong_reply(const char* reason) {
  return mt::Error(std::errc::bad_message, "check").with_reason(reason);
}

mt::Result<void> call_redis(const mt::redis::Client& redis, int number) {
  const std::string text = fmt::format("call {}", number);
  const auto reply = redis.call<std::string>({"ECHO", text}, call_timeout);
  if (!reply) return reply.error();
  if (*reply != text) return wrong_reply("ECHO did not return its argument");
  return {};
}

// With --synth-domain, dnsmasq says that 10-0-1-2.example.test is at 10.0.1.2.
mt::Result<void> call_dns(const mt::Endpoint& server, int number) {
  const int high = number / 256;
  const int low = number % 256;
  const std::string query =
      dns::query(static_cast<std::uint16_t>(number), fmt::format("10-0-{}-{}.example.test", high, low));
  const auto is_mine = [&](std::string_view datagram) { return dns::is_reply_to(query, datagram); };
  const auto reply = mt::udp_sendrcv(server, query, is_mine, call_timeout);
  if (!reply) return reply.error();
  if (dns::first_address(*reply) != fmt::format("10.0.{}.{}", high, low))
    return wrong_reply("not the address in the name; does dnsmasq have --synth-domain?");
  return {};
}

/// A name may have several addresses, as localhost often does, with the server on only one.
mt::Endpoint find_dns_server(std::string_view address) {
  mt::Result<void> outcome;
  for (const mt::Endpoint& candidate : mt::resolve(address, call_timeout).value()) {
    outcome = call_dns(candidate, call_count);
    if (outcome) return candidate;
  }
  throw mt::BadResult(outcome.error());
}

/// Throws BadResult unless every reply is right.
void fan_out(std::string_view name, Call call, const mt::ExecOptions& options = {}) {
  const mt::TimePoint start = mt::now();
  const auto outcomes = mt::exec_all_task(std::views::iota(0, call_count), call, options);
  const std::chrono::duration<double, std::milli> took = mt::now() - start;

  const auto right = std::ranges::count_if(outcomes, [](const auto& outcome) { return outcome.has_value(); });
  fmt::print("{}: {} of {} replies are right, in {:.1f} ms\n", name, right, call_count, took.count());
  for (const mt::Result<void>& outcome : outcomes) outcome.value();
}

void try_redis(const char* address) {
  const mt::redis::Client redis({.backend = {.addresses = {address}}});
  fan_out("redis", [&](int number) { return call_redis(redis, number); });
  fmt::print("redis: connections opened: {}\n", redis.stats().connections_opened);
}

void try_dns(const char* address) {
  const mt::Endpoint server = find_dns_server(address);
  fan_out("dns", [&](int number) { return call_dns(server, number); },
          {.max_parallel = 100});  // dnsmasq drops a larger burst.
  const mt::PoolStats pool = mt::pool_stats();
  fmt::print("pool: {} sockets opened, {} calls reused one\n", pool.opened, pool.reused);
}

bool passes(std::string_view name, void (*attempt)(const char*), const char* address) try {
  attempt(address);
  return true;
} catch (const mt::BadResult& failure) {
  fmt::print(stderr, "{}: {}\n", name, failure.what());
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  return mt::run([&] {
    const bool redis_passed = passes("redis", try_redis, argv[1]);
    const bool dns_passed = passes("dns", try_dns, argv[2]);
    return redis_passed && dns_passed ? 0 : 1;
  });
}
