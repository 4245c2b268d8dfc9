#include "server_kinds.h"

#include <micro_thread/client/tcp.h>
#include <micro_thread/client/udp.h>

#include "protocols/dns.h"
#include "resp.h"

namespace servers {
namespace {

constexpr std::chrono::seconds probe_timeout(1);

Command redis_arguments(std::uint16_t port) {
  return {"--bind", "127.0.0.1", "--port", std::to_string(port), "--save", "", "--appendonly", "no"};
}

bool redis_answers(const mt::Endpoint& address) {
  const auto reply =
      mt::tcp_sendrcv(address, resp::command({"PING"}), resp::framing(), probe_timeout, {.pooled = false});
  return reply && *reply == "+PONG\r\n";
}

// Unlike --keep-in-foreground, --no-daemon keeps the user: a change would cancel the signal at the test's
// death.
Command dnsmasq_arguments(std::uint16_t port) {
  return {"--no-daemon",
          "--conf-file=/dev/null",
          "--pid-file=",
          "--no-resolv",
          "--no-hosts",
          "--log-facility=-",
          "--bind-interfaces",
          "--listen-address=127.0.0.1",
          fmt::format("--port={}", port),
          "--synth-domain=example.test,10.0.0.0/16"};
}

bool dnsmasq_answers(const mt::Endpoint& address) {
  const auto reply = mt::udp_sendrcv(address, dns::query(1, "10-0-0-1.example.test"), probe_timeout);
  return reply && dns::first_address(*reply) == "10.0.0.1";
}

}  // namespace

const ServerKind redis{"redis-server", redis_arguments, redis_answers};
const ServerKind dnsmasq{"dnsmasq", dnsmasq_arguments, dnsmasq_answers};

}  // namespace servers
