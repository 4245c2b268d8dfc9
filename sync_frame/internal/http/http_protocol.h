#pragma once

#include <sync_frame/internal/http/router.h>
#include <sync_frame/internal/serve/protocol.h>

namespace mt::detail::frame {

class Http2Connection;
class Http2Stream;

/// One listener's gRPC methods. libmt-grpc-server has the only kind.
class CallRouter {
 public:
  CallRouter() = default;
  CallRouter(const CallRouter&) = delete;
  CallRouter& operator=(const CallRouter&) = delete;
  virtual ~CallRouter() = default;

  /// Each begins with a slash.
  [[nodiscard]] virtual std::vector<std::string> names() const = 0;
  /// A new call, which owns itself and has yet to get `head`. Null if the request is one for the routes.
  [[nodiscard]] virtual Http2Stream* new_call(const HttpRequest& head, Http2Connection& connection) const = 0;
};

/// What one listener serves over HTTP. Its parser is HTTP/1.1's. It may change until the server starts.
class HttpProtocol final : public Protocol {
 public:
  explicit HttpProtocol(Router its_router) : Protocol(true), router(std::move(its_router)) {}

  std::unique_ptr<Parser> new_parser(const Config& config) const override;
  /// The routes', and then the calls'.
  std::vector<std::string> route_names() const override;
  bool is_http() const noexcept override { return true; }
  void identify(Exchange& exchange) const noexcept override;
  Result<void> handle(Exchange& exchange, Request& request) const override;
  bool refuse(Exchange& exchange, const Error& why) const override;
  void report(Exchange& exchange) const noexcept override;

  Router router;
  bool has_own_routes = false;  ///< From `serve_http`.
  std::unique_ptr<CallRouter> calls;
};

}  // namespace mt::detail::frame
