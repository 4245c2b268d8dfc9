#pragma once

#include <sync_frame/internal/http/http_exchange.h>

namespace mt::detail::frame {

/// A request for a route. Each version of HTTP derives from it, to put the response on the wire.
struct RouteExchange : HttpExchange {
  RouteExchange() {}  // NOLINT(modernize-use-equals-default): as HttpExchange's

  /// Finds the route for the request's head, and takes on its options.
  void find_route(const Router& router);
  /// For a body that is about to arrive. It is `incoming` if the request starts without it.
  [[nodiscard]] std::shared_ptr<IncomingBody> expect_body(std::uint64_t default_limit,
                                                          std::optional<std::uint64_t> length,
                                                          bool awaits_continue);
  /// For one that was not `incoming`, once it is whole.
  void take_body(IncomingBody& whole) noexcept;

  std::string describe() const final;
  Result<void> serve() final;
  bool refuse(const Error& why) final;
  Result<HttpResponse> run_handler() final;
  Result<void> read_body() final;

  // None of these parks.

  /// The head, and the body unless it is streamed. It may take that. If the rest of the request
  /// `is_unwanted`, it cannot be skipped.
  [[nodiscard]] virtual Result<void> write_head(HttpResponse& response, bool is_unwanted) = 0;
  [[nodiscard]] virtual Result<void> write_piece(const HttpResponse& response, std::string_view piece) = 0;
  [[nodiscard]] virtual Result<void> end_pieces(const HttpResponse& response, bool is_unwanted) = 0;
  virtual void write_continue() = 0;

  [[nodiscard]] bool streams_its_body() const noexcept {
    return match.route != nullptr && match.route->options.stream_body;
  }
  /// Whether each piece of its body renews its deadline, which therefore binds no wait.
  [[nodiscard]] bool has_moving_deadline() const noexcept { return !timeout && streams_its_body(); }

  ResponseForm form;
  /// As its middleware left it for the handler.
  std::optional<RequestContext> context;
  bool is_overdue = false;
  bool response_has_own_timeout = false;
};

}  // namespace mt::detail::frame
