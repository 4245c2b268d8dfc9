#include <sync_frame/internal/http/router.h>

#include <fmt/ranges.h>
#include <micro_thread/http/detail/text.h>
#include <sync_frame/internal/http/status.h>

#include <set>

namespace mt::detail::frame {
namespace {

constexpr std::size_t deepest_prefix = 32;

template <class Segments>
bool is_under(const Pattern& prefix, const Segments& path) noexcept {
  if (prefix.size() > path.size()) return false;
  for (std::size_t depth = 0; depth < prefix.size(); ++depth) {
    if (!prefix[depth].matches(path[depth])) return false;
  }
  return true;
}

bool takes_method(const HttpRoute& route, std::string_view method) noexcept {
  const std::string_view own = route.method;
  return own == method || own == "*" || (own == "GET" && method == "HEAD");
}

const char* find_route_flaw(const HttpRoute& route, const Pattern& pattern) noexcept {
  if (!http::is_token(route.method) || pattern.empty() || !route.handler)
    return "is malformed, or has no handler";
  if (route.options.timeout.value_or(Duration::max()) <= Duration::zero()) return "needs a positive timeout";
  return route.options.max_in_flight == 0U ? "needs a positive max_in_flight" : nullptr;
}

}  // namespace

SharedMiddleware::SharedMiddleware(mt::http::Middleware its_middleware, const mt::http::UseOptions& options)
    : middleware(std::move(its_middleware)),
      prefix(parse_pattern(options.prefix)),
      listener(options.listener) {
  if (prefix.empty() || prefix.size() > deepest_prefix || options.prefix.find('*') != std::string::npos) {
    throw std::invalid_argument(
        fmt::format("the prefix {:?} is malformed: write it as /admin, with no wildcard", options.prefix));
  }
  if (prefix.back().text.empty() || prefix.back().kind == PatternPart::Kind::rest) prefix.pop_back();
}

Result<HttpResponse> Match::respond(const HttpRequest& request) const {
  return route != nullptr ? route->handler(request) : *no_route;
}

Router::Router(std::vector<HttpRoute> routes, const std::vector<SharedMiddleware>* shared,
               std::string listener)
    : deepest_(deepest_prefix), shared_(shared), listener_(std::move(listener)) {
  for (HttpRoute& route : routes) add(std::move(route));
}

void Router::put_first(HttpRoute added) {
  for (std::size_t route = 0; route < routes_.size(); ++route) {
    if (ranks_[route] >= 0 || routes_[route].path != added.path) continue;
    routes_[route] = std::move(added);
    return;
  }
  add(std::move(added));
  ranks_.back() = -1;
}

void Router::add(HttpRoute added) {
  Pattern pattern = parse_pattern(added.path);
  if (const char* flaw = find_route_flaw(added, pattern))
    throw std::invalid_argument(fmt::format("the route {:?} {:?} {}", added.method, added.path, flaw));
  const std::size_t route = routes_.size();
  routes_.push_back(std::move(added));
  patterns_.push_back(std::move(pattern));
  ranks_.push_back(static_cast<std::int64_t>(route));
  deepest_ = std::max(deepest_, patterns_[route].size());
  Node* node = &root_;
  for (const PatternPart& part : patterns_[route]) {
    if (part.kind == PatternPart::Kind::rest) return node->taking_the_rest.push_back(route);
    auto& child = part.kind == PatternPart::Kind::literal ? node->literals[part.text] : node->any_segment;
    if (!child) child = std::make_unique<Node>();
    node = child.get();
  }
  node->ending_here.push_back(route);
}

std::vector<std::string> Router::names() const {
  std::vector<std::string> names;
  names.reserve(routes_.size() + 1);
  for (const HttpRoute& route : routes_) names.push_back(fmt::format("{} {}", route.method, route.path));
  names.emplace_back("none");
  return names;
}

template <class Visit>
void Router::for_each_match(const Node& node, const Path& path, std::size_t depth, const Visit& visit) {
  for (const std::size_t route : depth == path.size() ? node.ending_here : node.taking_the_rest) visit(route);
  if (depth == path.size()) return;
  if (const auto child = node.literals.find(path[depth]); child != node.literals.end())
    for_each_match(*child->second, path, depth + 1, visit);
  if (node.any_segment && !path[depth].empty()) for_each_match(*node.any_segment, path, depth + 1, visit);
}

void Router::find(HttpRequest& request, Match& match) const {
  const Path path(request.path(), deepest_ + 1);
  std::size_t first = routes_.size();
  for_each_match(root_, path, 0, [&](std::size_t route) {
    const bool is_better = first == routes_.size() || ranks_[route] < ranks_[first];
    if (is_better && takes_method(routes_[route], request.method)) first = route;
  });
  match.index = static_cast<std::uint32_t>(first);
  if (shared_ != nullptr && !shared_->empty()) add_shared_middleware(path, match);
  if (first == routes_.size()) {
    match.no_route = std::make_unique<HttpResponse>(explain_no_route(request, path));
    return;
  }
  match.route = &routes_[first];
  request.route = match.route->path;
  for (const mt::http::Middleware& own : match.route->options.middleware) match.middleware.push_back(&own);
  for (std::size_t depth = 0; const PatternPart& part : patterns_[first]) {
    if (part.kind != PatternPart::Kind::literal)
      request.params.emplace_back(part.text,
                                  part.kind == PatternPart::Kind::rest ? path.from(depth) : path[depth]);
    ++depth;
  }
}

// A `{name...}` gives `a%2Fb` and `x/../a/b` to its handler as a way to `a/b`, so those are under `/a` too.
void Router::add_shared_middleware(const Path& path, Match& match) const {
  const Path::Segments resolved = path.resolved();
  for (const SharedMiddleware& one : *shared_) {
    if (!one.listener.empty() && one.listener != listener_) continue;
    if (is_under(one.prefix, path) || is_under(one.prefix, resolved))
      match.middleware.push_back(&one.middleware);
  }
}

HttpResponse Router::explain_no_route(const HttpRequest& request, const Path& path) const {
  if (!request.path().starts_with('/')) return status_response(request.path() == "*" ? 404 : 400);
  if (path.size() == 0) return status_response(400, "the path has a stray %");
  std::set<std::string_view> allowed;
  for_each_match(root_, path, 0, [&](std::size_t route) { allowed.insert(routes_[route].method); });
  if (allowed.empty()) return status_response(404);
  if (allowed.contains("GET")) allowed.insert("HEAD");
  HttpResponse response = status_response(405);
  response.headers.emplace_back("Allow", fmt::to_string(fmt::join(allowed, ", ")));
  return response;
}

}  // namespace mt::detail::frame
