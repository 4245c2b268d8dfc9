// Keeps calling a group of Redis servers, in order over one connection each, and dnsmasq, by id over one
// socket, and checks every reply. Pause, kill and restart a Redis meanwhile: no call fails. It stores
// nothing.

#include <fmt/ranges.h>
#include <micro_thread/micro_thread.h>
#include <micro_thread/redis/client.h>

#include <csignal>

#include "protocols/dns.h"

using namespace std::chrono_literals;

namespace {

constexpr std::string_view usage = R"(usage: replicas DNS_HOST:PORT REDIS_HOST:PORT...

It runs until Ctrl-C. For example, start these, then run: replicas 127.0.0.1:5300 127.0.0.1:638{0,1,2}
  for port in 6380 6381 6382; do redis-server --bind 127.0.0.1 --port $port --save '' & done
  dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces \
          --listen-address=127.0.0.1 --port=5300 --synth-domain=example.test,10.0.0.0/16
)";

constexpr int caller_count = 32;
constexpr auto call_timeout = 10s;

volatile std::sig_atomic_t interrupted = 0;

class Exercise {
 public:
  Exercise(std::string dns_address, std::vector<std::string> redis_addresses)
      : redis_({.backend = {.addresses = std::move(redis_addresses), .hedge_after = 100ms}}),
        dns_(dns::codec(), {.addresses = {std::move(dns_address)}, .try_timeout = 1s}) {}

  /// Whether every call got the right reply.
  bool run() {
    const mt::Timer progress = mt::every(250ms, [this] { report(); }).value();
    mt::exec_all_task(std::views::iota(0, caller_count), [this](int) {
      while (interrupted == 0) {
        const unsigned number = ++calls_;
        const std::string fault = number % 4 == 0 ? ask_dns(number) : ask_redis(number);
        if (!fault.empty() && ++faults_ <= 10) fmt::print(stderr, "{}\n", fault);
        mt::sleep(1ms);
      }
    });
    report();
    return faults_ == 0;
  }

 private:
  // These two say what went wrong, if anything did.
  std::string ask_redis(unsigned number) const {
    const std::string text = fmt::format("call {}", number);
    const auto reply =
        redis_.call<std::string>({"ECHO", text}, call_timeout);  // A read, so it may be repeated.
    if (!reply) return reply.error().message();
    return *reply == text ? "" : fmt::format("ECHO {} gave {:?}", text, *reply);
  }

  // With --synth-domain, dnsmasq says that 10-0-1-2.example.test is at 10.0.1.2.
  std::string ask_dns(unsigned number) const {
    const std::array octets{10U, 0U, number / 1024 % 256, number / 4 % 256};
    const std::string name = fmt::format("{}.example.test", fmt::join(octets, "-"));
    const auto reply = dns_.call(dns::query(0, name), call_timeout, {.idempotent = true});
    if (!reply) return reply.error().message();
    const bool is_right = dns::first_address(*reply) == fmt::format("{}", fmt::join(octets, "."));
    return is_right ? "" : fmt::format("{} has the wrong address; does dnsmasq have --synth-domain?", name);
  }

  void report() const {
    const mt::BackendStats redis = redis_.stats();
    std::vector<std::string> states;
    states.reserve(redis.replicas.size());
    for (const mt::ReplicaStats& replica : redis.replicas) {
      states.push_back(fmt::format("{} {}", replica.address,
                                   replica.connections == 0 ? "down"
                                   : replica.ejected        ? "ejected"
                                                            : "up"));
    }
    fmt::print("{} faults; redis: {} calls, {} retries, {} hedges, p99 {} us; dns: {} calls; {}\n", faults_,
               redis.calls, redis.retries, redis.hedges, redis.latency.percentile(99) / 1us,
               dns_.stats().calls, fmt::join(states, ", "));
    (void)std::fflush(stdout);
  }

  mt::redis::Client redis_;
  mt::Backend dns_;
  unsigned calls_ = 0;
  unsigned faults_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  (void)std::signal(SIGINT, [](int) { interrupted = 1; });
  return mt::run([&] { return Exercise(argv[1], {argv + 2, argv + argc}).run() ? 0 : 1; });
} catch (const mt::BadResult& failure) {
  fmt::print(stderr, "{}\n", failure.what());
  return 2;
}
