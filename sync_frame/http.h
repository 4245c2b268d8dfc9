#pragma once

// Routes, and all else that an HTTP server uses but for JSON, which is in json.h.

#include <sync_frame/http_events.h>
#include <sync_frame/http_message.h>
#include <sync_frame/http_middleware.h>

namespace mt {

/// A route's handler. Return `http::error` to answer with an error status. Any other Error gives 504 if it is
/// a timeout, and else 500, as an exception does. The client is not told their cause.
using HttpHandler = SharedFunction<Result<HttpResponse>(const HttpRequest& request)>;

namespace http {

/// The options of one route.
struct RouteOptions {
  /// The request's deadline, in place of `timeouts.request`. `Duration::max()` is none.
  std::optional<Duration> timeout{};
  /// The largest request body, in place of `limits.frame`. A larger one gets 413.
  std::optional<std::uint64_t> max_body{};
  /// How many of its requests each worker runs at once. Further ones get 503.
  std::optional<std::size_t> max_in_flight{};
  /// Cancels the handler when its client closes the connection, or only its own sending side.
  bool cancel_on_disconnect = false;
  /// The handler starts once the head has arrived, and reads `request.stream`. Unless `timeout` is set, it
  /// has no deadline, but is cancelled if it takes `timeouts.request` between two reads, or after the last.
  bool stream_body = false;
  /// Middleware for this route alone. It runs inside that of `App::use`.
  std::vector<Middleware> middleware{};
};

}  // namespace http

/// A method and a path, and the handler that serves them.
struct HttpRoute {
  /// Such as "GET", which also serves HEAD, or "*" for any.
  std::string method;
  /// Such as `/users/{id}`. A `{name}` matches one segment that is not empty, and a last `{name...}` the
  /// rest.
  std::string path;
  /// Answers each request.
  HttpHandler handler;
  /// The route's limits and middleware.
  http::RouteOptions options{};
};

}  // namespace mt
