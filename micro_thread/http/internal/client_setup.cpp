// What a client makes of its options.

#include <micro_thread/http/internal/client_state.h>
#include <micro_thread/http/internal/request_head.h>

namespace mt::detail::http {
namespace {

[[noreturn]] void refuse_options(const char* reason) {
  throw BadResult(Error(std::errc::invalid_argument, "configure an HTTP client").with_reason(reason));
}

/// Calls and connections may keep the object itself alive for longer.
template <class T>
std::shared_ptr<T> closed_at_last(const boost::intrusive_ptr<T>& object) {
  return {object.get(), [object](T* /*same*/) { object->close(); }};
}

bool lists_replicas(const BackendOptions& options) noexcept {
  return !options.addresses.empty() || options.resolver;
}

}  // namespace

ClientState::ClientState(mt::http::ClientOptions options, const ClientState* before)
    : options_(std::move(options)),
      proxies_(options_.proxy),
      version_(before != nullptr ? before->version_ + 1 : 0),
      pools_(before != nullptr ? before->pools_ : closed_at_last(boost::intrusive_ptr(new Pools))) {
  check_headers(options_.headers).value();
  if (options_.timeout < Duration::zero() || options_.idle_timeout < Duration::zero())
    refuse_options("idle_timeout and timeout must not be negative");
  if (options_.backend.max_in_flight == 0) refuse_options("max_in_flight must be positive");
  if (options_.http2 == mt::http::Http2::prior_knowledge && !can_speak_http2())
    refuse_options("this build has no HTTP/2: install nghttp2 and build again");
  if (!has_header(options_.headers, "user-agent"))
    options_.headers.emplace_back("User-Agent", "micro_thread");
  if (!options_.url.empty()) take_base_url();
  if (base_origin_ || lists_replicas(options_.backend)) make_group(before);
  pools_->configure(options_.max_idle, options_.idle_timeout);
  if (before == nullptr || !before->group_ || before->group_ == group_) return;
  before->group_->unlink();  // From the metrics, where this one carries on.
  if (group_) group_->group.stats = before->group_->group.stats;
}

void ClientState::take_base_url() {
  Url base = parse_url(options_.url).value();
  if (base.target.find('?') != std::string::npos) refuse_options("the base URL must have no query");
  refuse_dot_segments(base.target).value();
  if (!base.credentials.empty() && !has_header(options_.headers, "authorization"))
    options_.headers.emplace_back("Authorization", base.credentials);
  base_origin_ = std::move(base.origin);
  base_target_ = std::move(base.target);
  base_path_ = base_target_.substr(0, base_target_.find_last_not_of('/') + 1);
}

Result<Route> ClientState::route_to(const Origin& origin) const {
  if (const Result<void> known = check_scheme(origin); !known) return known.error();
  Result<std::optional<Url>> proxy = proxies_.proxy_for(origin);
  if (!proxy) return proxy.error();
  return Route{origin, std::move(*proxy), options_.backend.tls, options_.backend.user_timeout,
               options_.http2};
}

// Headers may be credentials, so they must reach only the servers that they were given with. Without a URL,
// nothing says that other replicas are the same service, and two resolvers cannot be compared.
bool ClientState::may_share_group(const ClientState& before, const Route& route) const {
  if (!before.group_ || !before.group_->leads_to(route)) return false;
  if (base_origin_ || options_.headers == before.options_.headers) return true;
  const BackendOptions& old = before.options_.backend;
  return options_.backend.addresses == old.addresses && !options_.backend.resolver && !old.resolver &&
         !before.group_->discovery.has_stand_ins();
}

void ClientState::make_group(const ClientState* before) {
  BackendOptions policy = options_.backend;
  Route route{base_origin_.value_or(Origin()), {}, policy.tls, policy.user_timeout, options_.http2};
  if (lists_replicas(policy)) {
    if (proxies_.is_explicit()) refuse_options("replicas cannot be reached through a proxy: give only a URL");
    if (!base_origin_) route.origin.is_tls = static_cast<bool>(policy.tls);
    check_scheme(route.origin).value();
  } else {
    route = route_to(*base_origin_).value();
    policy.addresses = {route.first_hop().address()};
  }
  if (policy.tls && !route.origin.is_tls) refuse_options("it has TLS options, but its URL is not https");
  if (policy.name.empty() && base_origin_) policy.name = base_origin_->address();

  if (before != nullptr && may_share_group(*before, route)) {
    before->group_->reconfigure(std::move(route), std::move(policy)).value();
    group_ = before->group_;
  } else {
    group_ = closed_at_last(boost::intrusive_ptr(new Group(*pools_, std::move(route), std::move(policy))));
  }
}

}  // namespace mt::detail::http
