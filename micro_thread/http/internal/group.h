#pragma once

#include <micro_thread/client/internal/policy/call_policy.h>
#include <micro_thread/http/internal/call.h>
#include <micro_thread/http/internal/pools.h>
#include <micro_thread/http/internal/route.h>

namespace mt::detail::http {

/// For one replica or host. The default of `connections` would leave HTTP/1.1 with one request at a time, and
/// HTTP/2 with no way past the server's limit on streams.
[[nodiscard]] inline Pool::Limits limits_of(const BackendOptions& options) noexcept {
  const std::size_t requests = options.max_in_flight;
  return {options.connections > 1 ? std::min(options.connections, requests) : requests, requests};
}

/// The call policy, over pools of HTTP connections.
class Group final : public CallPolicy {
 public:
  /// Throws BadResult. If the route's origin has no host, each replica goes by its own name or address.
  Group(Pools& pools, Route route, BackendOptions options);

  /// The route must lead to the same origin, through the same proxy. On failure nothing changes.
  [[nodiscard]] Result<void> reconfigure(Route route, BackendOptions options);
  [[nodiscard]] bool leads_to(const Route& route) const noexcept {
    return route.origin == route_.origin && route.first_hop() == route_.first_hop();
  }

  /// If the last try to get a response got a server's failure, that is the answer.
  [[nodiscard]] Result<void> call(const Call& call, Answer& answer);

  [[nodiscard]] Pools& pools() const noexcept { return *pools_; }
  [[nodiscard]] std::shared_ptr<const Route> route_to(const Target& target) const;
  [[nodiscard]] Pool::Expectation expectation() const noexcept { return route_.expectation(); }
  [[nodiscard]] bool has_connections() const noexcept;

 private:
  [[nodiscard]] ReplicaPointer make_replica(const Target& target) override;

  boost::intrusive_ptr<Pools> pools_;
  Route route_;
};

}  // namespace mt::detail::http
