#pragma once

#include <sync_frame/http.h>
#include <sync_frame/internal/http/path.h>

#include <map>

namespace mt::detail::frame {

/// What one `App::use` added.
struct SharedMiddleware {
  /// Throws `std::invalid_argument` for a malformed prefix.
  SharedMiddleware(mt::http::Middleware its_middleware, const mt::http::UseOptions& options);

  mt::http::Middleware middleware;
  Pattern prefix;
  std::string listener;
};

/// Where a request goes.
struct Match {
  /// What the route's handler says, or else why there is no route.
  [[nodiscard]] Result<HttpResponse> respond(const HttpRequest& request) const;

  const HttpRoute* route = nullptr;
  std::uint32_t index = 0;                   ///< Among the router's `names`.
  std::unique_ptr<HttpResponse> no_route{};  ///< The 400, 404 or 405.
  boost::container::small_vector<const mt::http::Middleware*, 4> middleware{};  ///< Outermost first.
};

/// One listener's routes, in a tree of their segments.
class Router {
 public:
  /// `shared` may grow until the server starts. Throws `std::invalid_argument` for a malformed route.
  explicit Router(std::vector<HttpRoute> routes, const std::vector<SharedMiddleware>* shared = nullptr,
                  std::string listener = {});

  /// Throws as the constructor does.
  void add(HttpRoute added);
  /// Adds one that wins over all that `add` has or gets. It replaces an earlier such one of its path.
  void put_first(HttpRoute added);

  /// Also fills in the request's `params` and `route`. Of several routes that match, the first takes it.
  void find(HttpRequest& request, Match& match) const;
  /// Adds that of `App::use`, for what is not among the routes.
  void find_middleware(std::string_view path, Match& match) const {
    if (shared_ != nullptr && !shared_->empty()) add_shared_middleware(Path(path, deepest_ + 1), match);
  }
  /// That of `names`.
  [[nodiscard]] std::size_t size() const noexcept { return routes_.size() + 1; }
  /// Such as "GET /users/{id}" for each route, and then "none".
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  struct Node {
    std::map<std::string, std::unique_ptr<Node>, std::less<>> literals;
    std::unique_ptr<Node> any_segment;
    std::vector<std::size_t> ending_here;
    std::vector<std::size_t> taking_the_rest;
  };

  template <class Visit>
  static void for_each_match(const Node& node, const Path& path, std::size_t depth, const Visit& visit);
  void add_shared_middleware(const Path& path, Match& match) const;
  [[nodiscard]] HttpResponse explain_no_route(const HttpRequest& request, const Path& path) const;

  std::vector<HttpRoute> routes_;
  std::vector<Pattern> patterns_;
  std::vector<std::int64_t> ranks_;  // Of several routes that match, the lowest wins.
  Node root_;
  std::size_t deepest_;
  const std::vector<SharedMiddleware>* shared_;
  std::string listener_;
};

}  // namespace mt::detail::frame
