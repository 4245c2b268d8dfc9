#pragma once

#include <micro_thread/http/body_reader.h>
#include <micro_thread/http/fields.h>
#include <micro_thread/net/endpoint.h>

#include <functional>
#include <memory>
#include <optional>

namespace mt {

struct TlsInfo;

namespace http {

/// The fields of a submitted form, in order.
struct Form {
  /// One field or uploaded file.
  struct Field {
    /// The field's name.
    std::string name{};
    /// Its value, or the file's bytes.
    std::string value{};
    /// Set for an uploaded file, with no folder in it. It is still the client's text, and may be empty.
    std::optional<std::string> filename{};
    /// The Content-Type that a multipart form gave it.
    std::string content_type{};
  };

  /// The value of the first field of that name.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const noexcept;

  /// All the fields.
  std::vector<Field> fields{};
};

/// A cookie for `HttpResponse::set_cookie`.
struct Cookie {
  /// When a browser sends it with a request that another site has started.
  enum class SameSite : std::uint8_t {
    lax,     ///< Only when the user follows a link.
    strict,  ///< Never.
    none,    ///< Always.
  };

  /// The cookie's name.
  std::string name{};
  /// Printable ASCII only, with no space, double quote, comma, semicolon or backslash.
  std::string value{};
  /// Without one it lasts until the browser closes. Zero deletes it.
  std::optional<std::chrono::seconds> max_age{};
  /// It is sent for this path and all under it.
  std::string path = "/";
  /// It is also sent to this domain's subdomains. Empty means this host alone.
  std::string domain{};
  /// Browsers then send it only over HTTPS, or to localhost.
  bool secure = true;
  /// Hides it from scripts.
  bool http_only = true;
  /// Whether other sites' requests carry it.
  SameSite same_site = SameSite::lax;
};

/// An Error that a handler or a middleware returns or throws to answer with `status`, from 400 to 599. The
/// client is told `message`, and nothing is logged.
[[nodiscard]] Error error(int status, std::string_view message = {}) noexcept;

}  // namespace http

/// A request, as a handler or a middleware gets it.
struct HttpRequest {
  /// Such as "GET".
  std::string method{};
  /// As the client sent it, such as `/users/7?fields=name`.
  std::string target{};
  /// All the headers, in order. Use `header` to look one up.
  HttpFields headers{};
  /// The whole body, with any chunking undone. It is empty if the route has `stream_body`.
  std::string body{};
  /// What the route's `{name}` parts matched, percent-decoded. So a value may have a slash, a NUL or `..`.
  HttpFields params{};
  /// The client's address.
  Endpoint peer{};
  /// The route's path, such as `/users/{id}`; empty if none matched. It is valid while the App lives.
  std::string_view route{};
  /// The connection's TLS facts. Null on a plain connection.
  std::shared_ptr<const TlsInfo> tls{};
  /// The body, if the route has `stream_body`. It can be read until the response has ended. If it is
  /// malformed, too large or late, return the Error that `read` gives: that sends the client the right
  /// status.
  http::BodyReader stream{};

  /// The target up to its `?`, not decoded.
  [[nodiscard]] std::string_view path() const noexcept;
  /// The first header of that name, in any case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept;
  /// The first query parameter of that name, decoded.
  [[nodiscard]] std::optional<std::string> query(std::string_view name) const;
  /// All the query parameters of that name, in order.
  [[nodiscard]] std::vector<std::string> query_all(std::string_view name) const;
  /// One of `params`. Throws `std::out_of_range` if the route has no such part.
  [[nodiscard]] const std::string& param(std::string_view name) const;
  /// The first cookie of that name, without any quotes around it.
  [[nodiscard]] std::optional<std::string_view> cookie(std::string_view name) const noexcept;
  /// Reads `body` as a URL-encoded or multipart form of up to 1,000 fields. Its Errors give a 400, 413 or
  /// 415.
  [[nodiscard]] Result<http::Form> form() const;
};

/// What a handler answers.
struct HttpResponse {
  /// Sends one more piece of a streamed body. It parks while the client is too far behind.
  using Writer = http::BodyWriter;

  /// The status code.
  int status = 200;
  /// The frame adds Date and, unless there is one here, a plain-text Content-Type. It also sets
  /// Content-Length, Transfer-Encoding and Connection. Of those it heeds only `Connection: close`, and the
  /// Content-Length of a response to HEAD that has no body. A name or a value that HTTP does not allow, such
  /// as one with a line break, turns the response into a 500.
  HttpFields headers{};
  /// The body, or its start if `stream` is set.
  std::string body{};
  /// If set, it writes more of the body after `body`. If it fails or throws, the connection is closed with
  /// the body unfinished.
  std::function<Result<void>(Writer write)> stream{};
  /// Gives `stream` this long in place of the request's deadline, and cancels it if the client leaves.
  /// `Duration::max()` is for as long as the client stays, as is the default for `text/event-stream`.
  std::optional<Duration> stream_timeout{};
  /// The size of the whole streamed body, if that is known. Otherwise it is chunked.
  std::optional<std::uint64_t> stream_size{};

  /// Adds a Set-Cookie header. Throws `std::invalid_argument` for a character that a cookie cannot have.
  void set_cookie(const http::Cookie& cookie);
};

}  // namespace mt
