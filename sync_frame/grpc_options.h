#pragma once

#include <sync_frame/http_middleware.h>

#include <map>

namespace mt::grpc {

/// The options of one method that a server serves.
struct MethodOptions {
  /// The most time that a call gets, whatever its client asks for. `Duration::max()` is no bound, not even
  /// `timeouts.request` for a unary call with no deadline.
  std::optional<Duration> timeout{};
  /// How many of its calls each worker runs at once. Further ones get UNAVAILABLE.
  std::optional<std::size_t> max_in_flight{};
  /// Middleware for this method alone. It runs inside that of `App::use`.
  std::vector<http::Middleware> middleware{};
};

/// The options of `App::serve_grpc`.
struct ServerOptions {
  /// The listener that serves it. That may also have HTTP routes and other services.
  std::string listener = "main";
  /// Options for single methods, by a method's own name, such as "Get".
  std::map<std::string, MethodOptions> methods{};
};

}  // namespace mt::grpc

namespace mt::detail {
namespace grpc {
class Service;
}
namespace frame {
struct Blueprint;
/// It is in libmt-grpc-server.
void add_grpc_service(Blueprint& blueprint, std::shared_ptr<const grpc::Service> service,
                      const mt::grpc::ServerOptions& options);
}  // namespace frame
}  // namespace mt::detail
