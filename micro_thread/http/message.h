#pragma once

// What the HTTP client sends and receives.

#include <micro_thread/http/body_reader.h>
#include <micro_thread/http/fields.h>

#include <optional>

namespace mt::http {

/// A request for the HTTP client to send.
struct Request {
  /// Such as "PUT".
  std::string method = "GET";
  /// A whole URL, or a path such as `/users/7` under the client's base URL. Pass users' text through
  /// `escape`.
  std::string url{};
  /// Query parameters. They are escaped, and added to the URL's own.
  HttpFields query{};
  /// They replace the client's of the same names. Content-Length and Transfer-Encoding are ignored, and of
  /// Connection only `close` is heeded, by HTTP/1.1.
  HttpFields headers{};
  /// The body, or its start if `stream` is set.
  std::string body{};
  /// If set, it writes the rest of the body after `body`. It runs at most once, in a child of the caller, and
  /// is cancelled if the server refuses the request first. If it fails or throws, so does the call.
  std::function<Result<void>(BodyWriter write)> stream{};
  /// The size of the whole body, if `stream` is set. Without it, HTTP/1.1 sends the body in chunks.
  std::optional<std::uint64_t> stream_size{};
  /// Whether it may be sent twice. Unless this says otherwise, GET, HEAD, OPTIONS and TRACE may.
  std::optional<bool> idempotent{};
  /// The key that chooses a replica under `Balance::hash`.
  std::string key{};
  /// The largest response body, in place of the client's limit. Without it, `open` has no limit.
  std::optional<std::uint64_t> max_response{};
  /// Lets `open` return while `stream` still runs. What that borrows must then outlive the response's body.
  /// The read that reports the body's end waits for `stream`, and fails if the upload does.
  bool duplex = false;
};

/// The status and the headers of a response.
struct ResponseHead {
  /// Such as 200.
  int status = 0;
  /// The headers. Content-Encoding and Content-Length are left out if the client decompresses the body.
  HttpFields headers{};
  /// Where redirects led; empty if there were none.
  std::string redirected_to{};

  /// Whether the status is from 200 to 299.
  [[nodiscard]] bool ok() const noexcept { return status >= 200 && status < 300; }
  /// The first header of that name, in any case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept;
};

/// A response with its whole body.
struct Response : ResponseHead {
  /// The body, decompressed.
  std::string body{};
};

/// A response whose body is still to be read.
struct StreamedResponse : ResponseHead {
  /// The deadline that `open` was given still holds. Without one, each read waits for the client's `timeout`.
  /// It may outlive its client. Destroying the last copy before the end cuts the transfer off.
  BodyReader body{};
};

/// Percent-encodes `text`, so that it stays one segment of a path, or one value of a query.
[[nodiscard]] std::string escape(std::string_view text);

}  // namespace mt::http
