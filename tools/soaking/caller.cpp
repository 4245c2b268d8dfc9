#include "caller.h"

namespace soak {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t largest_datagram = 8'000;
constexpr std::size_t largest_frame = 100'000;

mt::BackendOptions options_for(const std::vector<mt::Endpoint>& peers) {
  mt::BackendOptions options{.connect_timeout = 500ms, .hedge_after = 50ms, .eject_time = 50ms};
  for (const mt::Endpoint& peer : peers) options.addresses.push_back(peer.to_string());
  return options;
}

}  // namespace

Checked check(const mt::Result<mt::Buffer>& reply, std::string_view request, const char* way) {
  if (!reply) return {};
  const Header header = header_of(*reply);
  if (answers(*reply, request)) return {header.outcome == Outcome::answered, header.calls + 1};
  fmt::print(stderr, "{} by {}: nonce {:x} for {:x}\n", wrong_reply, way, header.nonce,
             header_of(request).nonce);
  return {};
}

Caller::Caller(std::vector<mt::Endpoint> peers, std::uint64_t seed, unsigned multiplexed)
    : random(seed),
      peers_(std::move(peers)),
      multiplexed_(multiplexed),
      streams_(stream_codec(), options_for(peers_)),
      datagrams_(datagram_codec(), options_for(peers_)) {
  mt::configure_pool({.max_per_peer = 8, .idle_timeout = 500ms}).value();
}

Checked Caller::call() {
  const mt::Endpoint& peer = peers_[random() % peers_.size()];
  const bool idempotent = random() % 2 == 0;
  const std::uint64_t way = random() % 100 < multiplexed_ ? 100 : random() % 100;
  const mt::Buffer request = make_request(random(), way < 50 ? largest_datagram : largest_frame);
  if (way == 100)
    return check(streams_.call(request, {}, {.idempotent = idempotent}), request, "a TCP Backend");
  if (way < 25)
    return check(datagrams_.call(request, {}, {.idempotent = idempotent}), request, "a UDP Backend");
  if (way < 50) {
    const auto is_mine = [&](std::string_view reply) {
      return header_of(reply).nonce == header_of(request).nonce;
    };
    return check(mt::udp_sendrcv(peer, request, is_mine), request, "udp_sendrcv");
  }
  const mt::TcpOptions options{.pooled = way != 50, .idempotent = idempotent};
  return check(mt::tcp_sendrcv(peer, request, framing(), {}, options), request, "tcp_sendrcv");
}

}  // namespace soak
