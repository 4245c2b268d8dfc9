// One call, from its URL to the end of its redirects.

#include <micro_thread/client/internal/call_timeout.h>
#include <micro_thread/http/internal/client_state.h>

#include <micro_thread/http/internal/direct_call.h>
#include <micro_thread/http/internal/redirect.h>
#include <micro_thread/http/internal/request_head.h>

namespace mt::detail::http {

[[gnu::flatten]] void ClientState::complete(Call& call, Deadline deadline) const noexcept {
  call.default_headers = options_.headers;
  call.follows_redirects = options_.max_redirects != 0;
  call.asks_for_gzip = options_.gzip && call.method != "HEAD";
  for_each_header(call, [&](std::string_view name, std::string_view /*value*/) {
    if (equal_in_any_case(name, "accept-encoding") || equal_in_any_case(name, "range"))
      call.asks_for_gzip = false;
  });
  const Timing streamed =
      deadline.is_never() ? Timing{.patience = effective_timeout(options_.timeout)} : Timing{deadline.time()};
  call.timing = call.stream != nullptr ? streamed : Timing{with_timeout(deadline, options_.timeout).time()};
  if (call.body_timing) call.body_timing = streamed;
}

Result<void> ClientState::aim(Call& call, std::string_view url, const HttpFields& query,
                              Destination& destination) const {
  if (is_whole_url(url) || !group_) {
    Result<Url> whole = parse_url(url);
    if (!whole) return whole.error();
    // Or whoever chose the URL would get the client's credentials.
    if (group_ && whole->origin != base_origin_)
      return bad_url("it leads away from the client's base URL or replicas: give a path");
    if (!whole->credentials.empty() && !has_header(call.headers, "authorization")) {
      destination.headers.assign(call.headers.begin(), call.headers.end());
      destination.headers.emplace_back("Authorization", std::move(whole->credentials));
      call.headers = destination.headers;
    }
    if (!group_) destination.origin = std::move(whole->origin);
    destination.target = std::move(whole->target);
  } else {
    const Result<std::string> path = encode_target(url);
    if (!path) return path.error();
    const bool has_no_path = path->empty() || path->starts_with('?');
    destination.target =
        has_no_path ? base_target_ + *path : base_path_ + (path->starts_with('/') ? "" : "/") + *path;
  }
  if (auto safe = refuse_dot_segments(destination.target); !safe) return safe;
  append_query(destination.target, query);
  call.target = destination.target;
  return {};
}

Result<void> ClientState::send_to(const Origin* origin, const Call& call, Answer& answer) {
  if (origin == nullptr) return group_->call(call, answer);
  Result<Route> route = route_to(*origin);
  if (!route) return fail_fairly(route.error());
  const boost::intrusive_ptr<Pool> pool = pools_->find(std::to_string(version_) + origin->text(),
                                                       limits_of(options_.backend), route->expectation());
  return call_directly(*pool, std::make_shared<const Route>(std::move(*route)), call, answer);
}

Result<void> ClientState::perform(Call& call, std::string_view url, const HttpFields& query,
                                  Deadline deadline, Answer& answer) {
  if (!pools_->is_on_its_scheduler()) [[unlikely]] {
    if (auto bound = pools_->bind_to_scheduler(); !bound) return bound;
  }
  if (const Result<void> valid = check_headers(call.headers); !valid) return fail_fairly(valid.error());
  const boost::intrusive_ptr<ClientState> kept(this);
  complete(call, deadline);
  std::optional<Destination> destination;
  if (group_ && query.empty() && is_plain_target(url)) {
    call.base_path = base_path_;
    call.target = url;
  } else if (const Result<void> aimed = aim(call, url, query, destination.emplace()); !aimed) {
    return fail_fairly(aimed.error());
  }
  const Origin* origin = destination && destination->origin ? &*destination->origin : nullptr;
  if (auto sent = send_to(origin, call, answer); !sent) return sent;
  if (!answer.redirected_by) return {};
  return follow_redirects(origin, call, answer).map_error([](const Error& error) {
    return error.with_sent();
  });
}

Result<void> ClientState::follow_redirects(const Origin* origin, Call& call, Answer& answer) {
  constexpr const char* step = "follow a redirect from";
  Redirector redirector;
  for (std::size_t followed = 0; answer.redirected_by; ++followed) {
    const Origin from = answer.redirected_by->origin;
    if (followed == options_.max_redirects) {
      return Error(std::errc::too_many_links, step, from.address())
          .with_reason("there are too many redirects, or a loop of them")
          .with_limit(options_.max_redirects);
    }
    if (const Result<void> turned = redirector.follow(from, answer.response, call); !turned)
      return turned.error().with_step(step).with_peer(from.address());
    const Origin& to = redirector.origin();
    origin = to == base_origin_ || (origin == nullptr && to == from) ? nullptr : &to;
    answer = {};
    if (auto sent = send_to(origin, call, answer); !sent) return sent;
  }
  answer.response.redirected_to = redirector.url();
  return {};
}

}  // namespace mt::detail::http
