#pragma once

#include <micro_thread/base/function_ref.h>
#include <micro_thread/base/result.h>
#include <micro_thread/net/endpoint.h>
#include <sync_frame/shared_function.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace mt {

/// Names and values, in order.
using HttpFields = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  std::string method{};
  /// As the client sent it, such as `/users/7?fields=name`.
  std::string target{};
  HttpFields headers{};
  /// Whole, with any chunking undone.
  std::string body{};
  /// What the route's `{name}` parts matched, percent-decoded.
  HttpFields params{};
  Endpoint peer{};

  /// The target up to its `?`, not decoded.
  [[nodiscard]] std::string_view path() const noexcept;
  /// The first header of that name, in any case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept;
  /// The first query parameter of that name, decoded.
  [[nodiscard]] std::optional<std::string> query(std::string_view name) const;
  /// One of `params`. Throws `std::out_of_range` if the route has no such part.
  [[nodiscard]] const std::string& param(std::string_view name) const;
};

struct HttpResponse {
  /// Sends one more piece of a streamed body. It parks while the client is too far behind.
  using Writer = FunctionRef<Result<void>(std::string_view piece)>;

  int status = 200;
  /// The frame adds Date and, unless there is one here, a plain-text Content-Type. It also sets
  /// Content-Length, Transfer-Encoding and Connection, of which only `Connection: close` is heeded here. A
  /// name or a value that HTTP does not allow, such as one with a line break, turns the response into a 500.
  HttpFields headers{};
  std::string body{};
  /// If set, it writes a chunked body after `body`, under the request's deadline. If it fails or throws, the
  /// connection is closed with the body unfinished.
  std::function<Result<void>(Writer write)> stream{};
};

/// An Error gives 504 if it is a timeout, and else 500, as an exception does. The client is not told the
/// cause.
using HttpHandler = SharedFunction<Result<HttpResponse>(const HttpRequest& request)>;

struct HttpRoute {
  /// Such as "GET", which also serves HEAD, or "*" for any.
  std::string method;
  /// Such as `/users/{id}`. A `{name}` matches one segment that is not empty, and a last `{name...}` the
  /// rest.
  std::string path;
  HttpHandler handler;
};

}  // namespace mt
