#include "calls.h"

namespace soak {

mt::BackendOptions Tier::options(Listener listener) const {
  using namespace std::chrono_literals;
  mt::BackendOptions options{.connect_timeout = connect_time, .hedge_after = 50ms, .eject_time = 50ms};
  for (const mt::Endpoint& peer : peers) options.addresses.push_back(address_of(listener, peer).to_string());
  if (listener == Listener::secure_frames || listener == Listener::secure_web) options.tls = tls;
  return options;
}

FrameCalls::FrameCalls(const Tier& tier)
    : tier_(tier),
      streams_{mt::Backend(stream_codec(), tier.options(Listener::frames)),
               mt::Backend(stream_codec(), tier.options(Listener::secure_frames))},
      datagrams_(datagram_codec(), tier.options(Listener::frames)) {
  mt::configure_pool({.max_per_peer = 8, .idle_timeout = idle_time}).value();
}

Checked FrameCalls::multiplexed(Dice& dice) const {
  const mt::Buffer request = make_request(dice(), largest_frame);
  const mt::Backend& backend = streams_.at(dice() % streams_.size());
  return check(backend.call(request, {}, {.idempotent = dice() % 2 == 0}), request, "a TCP Backend");
}

Checked FrameCalls::alone(Dice& dice) const {
  const mt::Endpoint& peer = tier_.peers[dice() % tier_.peers.size()];
  const bool idempotent = dice() % 2 == 0;
  const std::uint64_t way = dice() % 100;
  const mt::Buffer request = make_request(dice(), way < 50 ? largest_datagram : largest_frame);
  if (way < 25)
    return check(datagrams_.call(request, {}, {.idempotent = idempotent}), request, "a UDP Backend");
  if (way < 50) {
    const auto is_mine = [&](std::string_view reply) {
      return header_of(reply).nonce == header_of(request).nonce;
    };
    return check(mt::udp_sendrcv(peer, request, is_mine), request, "udp_sendrcv");
  }
  const bool is_secure = way >= 75;
  const mt::TcpOptions options{.pooled = dice() % (is_secure ? 200 : 25) != 0,
                               .idempotent = idempotent,
                               .tls = is_secure ? &tier_.tls : nullptr};
  const mt::Endpoint address = address_of(is_secure ? Listener::secure_frames : Listener::frames, peer);
  return check(mt::tcp_sendrcv(address, request, framing(), {}, options), request, "tcp_sendrcv");
}

}  // namespace soak
