#pragma once

#include <sync_frame/http_middleware.h>

#include <map>

namespace mt {

struct GrpcMethodOptions {
  /// The most time that a call gets, whatever its client asks for. `Duration::max()` is no bound, not even
  /// `timeouts.request` for a unary call with no deadline.
  std::optional<Duration> timeout{};
  /// How many of its calls each worker runs at once. Further ones get UNAVAILABLE.
  std::optional<std::size_t> concurrency{};
  /// It runs inside that of `App::use`.
  std::vector<http::Middleware> middleware{};
};

struct GrpcOptions {
  /// It may also have HTTP routes, and other services.
  std::string listener = "main";
  /// By a method's own name, such as "Get".
  std::map<std::string, GrpcMethodOptions> methods{};
};

namespace detail {
namespace grpc {
class Service;
}
namespace frame {
struct Blueprint;
/// It is in libmt-grpc-server.
void add_grpc_service(Blueprint& blueprint, std::shared_ptr<const grpc::Service> service,
                      const GrpcOptions& options);
}  // namespace frame
}  // namespace detail

}  // namespace mt
