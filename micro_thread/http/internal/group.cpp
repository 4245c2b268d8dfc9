#include <micro_thread/http/internal/group.h>

#include <micro_thread/http/detail/text.h>
#include <micro_thread/http/internal/pooled_try.h>
#include <micro_thread/net/internal/address_text.h>

namespace mt::detail::http {
namespace {

Origin origin_of_replica(bool is_tls, const Target& target) {
  if (target.address.family() == AF_UNIX)
    return {is_tls, "localhost", is_tls ? std::uint16_t{443} : std::uint16_t{80}};
  if (!target.host.empty()) {
    std::string name = target.host;
    std::ranges::transform(name, name.begin(), to_lower);
    return {is_tls, std::move(name), target.address.port()};
  }
  const std::string address = target.address.to_string();
  std::string_view host = split_address(address)->host;
  return {is_tls, std::string(cut(host, '%')), target.address.port()};
}

}  // namespace

Group::Group(Pools& pools, Route route, BackendOptions options)
    : CallPolicy(options), pools_(&pools), route_(std::move(route)) {
  configure(std::move(options)).value();
}

Result<void> Group::reconfigure(Route route, BackendOptions options) {
  if (auto configured = configure(std::move(options)); !configured) return configured;
  const bool is_new_way = route.tls != route_.tls || route.http2 != route_.http2;
  route_ = std::move(route);
  for (const ReplicaPointer& replica : balancer.replicas()) {
    replica->on_reconfigured();
    if (is_new_way) static_cast<PooledReplica&>(*replica).pool().renew(expectation());
  }
  return {};
}

ReplicaPointer Group::make_replica(const Target& target) { return new PooledReplica(*this, target); }

std::shared_ptr<const Route> Group::route_to(const Target& target) const {
  auto route = std::make_shared<Route>(route_);
  if (route->origin.host.empty()) route->origin = origin_of_replica(route->origin.is_tls, target);
  return route;
}

bool Group::has_connections() const noexcept {
  return std::ranges::any_of(balancer.replicas(), [](const ReplicaPointer& replica) {
    return static_cast<const PooledReplica&>(*replica).pool().open() != 0;
  });
}

Result<void> Group::call(const Call& call, Answer& answer) {
  if (!is_on_its_scheduler()) [[unlikely]] {
    if (auto bound = bind_to_scheduler(); !bound) return bound;
  }
  PooledTry::Shared shared{call, answer};
  if (!route_.shares_connections(call.is_idempotent)) shared.moves.need = Need::fresh;
  PooledTry first(shared);
  PooledTry second(shared);
  const Result<Try*> winner = run_call(*this, first, second, call.timing.deadline,
                                       {.idempotent = call.is_idempotent, .key = call.key});
  if (winner) {
    answer = std::move(static_cast<PooledTry*>(*winner)->answer());
    return {};
  }
  if (answer.response.status != 0 && winner.error() != Errc::cancelled) return {};
  return winner.error().with_sent(shared.was_sent || winner.error().may_have_been_sent());
}

}  // namespace mt::detail::http
