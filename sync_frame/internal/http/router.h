#pragma once

#include <sync_frame/http.h>

namespace mt::detail::frame {

class Router {
 public:
  /// Throws `std::invalid_argument` for a malformed route.
  explicit Router(std::vector<HttpRoute> routes);

  /// Fills in the request's `params` and calls its route's handler, or else says why there is none.
  [[nodiscard]] Result<HttpResponse> respond(HttpRequest& request) const;

 private:
  std::vector<HttpRoute> routes_;
};

}  // namespace mt::detail::frame
