#pragma once

#include <sync_frame/http_message.h>
#include <sync_frame/shared_function.h>

namespace mt {

namespace detail::frame {
struct HttpExchange;
class Chain;
}  // namespace detail::frame

namespace http {

/// What comes after one middleware. Use it only until that returns.
class Next {
 public:
  /// Runs the later middleware, reads the body, and runs the handler. With no route it gives the 404 or 405.
  [[nodiscard]] Result<HttpResponse> operator()() const;
  /// Fills in the request's `body` now, as for checking a signature. Return its Error, if it gives one.
  [[nodiscard]] Result<void> read_body() const;
  /// Adds a header to whichever response is sent, even the 500 for a handler that throws.
  void add_header(std::string name, std::string value) const;

 private:
  friend class detail::frame::Chain;
  Next(detail::frame::HttpExchange& exchange, std::size_t step) noexcept
      : exchange_(&exchange), step_(step) {}

  detail::frame::HttpExchange* exchange_;
  std::size_t step_;
};

/// How a request ended.
struct Outcome {
  /// 499 if the handler was cancelled because its client left.
  int status = 0;
  std::uint64_t body_bytes = 0;  ///< Of the response.
  Duration duration{};           ///< From its arrival until the last of its response was queued.
  bool shed = false;             ///< Overload control refused it.
  bool cut_short = false;        ///< Its streamed body was not finished.
  /// Of a gRPC call, as a number. `status` is then the HTTP status that stands for it.
  std::optional<int> grpc_code{};
};

/// A function around handlers: `Result<HttpResponse>(HttpRequest& request, Next next)`. It runs once the head
/// has arrived, so one that returns without calling `next` refuses the request with its body unread. All
/// workers share it.
class Middleware {
 public:
  /// A middleware's function.
  using Around = SharedFunction<Result<HttpResponse>(HttpRequest& request, Next next)>;
  /// The function of `observe`.
  using After = SharedFunction<void(const HttpRequest& request, const Outcome& outcome)>;

  template <class F>
    requires std::is_invocable_r_v<Result<HttpResponse>, F&, HttpRequest&, Next>
  Middleware(F function) : around_(std::in_place, std::move(function)) {}

 private:
  friend class detail::frame::Chain;
  friend Middleware observe(After function);
  Middleware() = default;

  std::optional<Around> around_;
  std::optional<After> after_;
};

/// Which requests `App::use` applies to.
struct UseOptions {
  /// Such as `/admin`, for that path and all under it. It may have `{name}` parts.
  std::string prefix = "/";
  /// Empty means every HTTP listener. Any other must already be served.
  std::string listener{};
};

/// Calls `function` as each request ends, even one that was shed, malformed or refused by an earlier
/// middleware. It must not park.
[[nodiscard]] Middleware observe(Middleware::After function);

/// Logs a line for each request, at the level `info`. The query is left out, as it may hold a secret.
[[nodiscard]] Middleware access_log();

/// Keeps the client's `X-Request-Id`, or makes one. It is then in the request's and the response's headers,
/// in the access log, and in the RequestContext as "x-request-id".
[[nodiscard]] Middleware request_id();

/// Compresses text responses of 1 KiB or more, and streamed ones, for clients that accept gzip. It also opens
/// gzip request bodies, inside the route's body limit.
[[nodiscard]] Middleware gzip();

}  // namespace http
}  // namespace mt
