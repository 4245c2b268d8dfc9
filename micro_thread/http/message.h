#pragma once

// What the HTTP client sends and receives.

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/function_ref.h>
#include <micro_thread/base/result.h>
#include <micro_thread/http/fields.h>

#include <memory>
#include <optional>

namespace mt::detail::http {
class BodySource;
}

namespace mt::http {

struct Request {
  /// Sends one more piece of a streamed body. It parks while the server is too far behind.
  using Writer = FunctionRef<Result<void>(std::string_view piece)>;

  std::string method = "GET";
  /// A whole URL, or a path such as `/users/7` under the client's base URL. Pass users' text through
  /// `escape`.
  std::string url{};
  /// Escaped, and added to the URL's query.
  HttpFields query{};
  /// They replace the client's of the same names. Content-Length and Transfer-Encoding are ignored, and of
  /// Connection only `close` is heeded, by HTTP/1.1.
  HttpFields headers{};
  std::string body{};
  /// If set, it writes the rest of the body after `body`. It runs at most once, in a child of the caller, and
  /// is cancelled if the server refuses the request first. If it fails or throws, so does the call.
  std::function<Result<void>(Writer write)> stream{};
  /// Of the whole body, if `stream` is set. Without it HTTP/1.1 sends it in chunks.
  std::optional<std::uint64_t> length{};
  /// Whether it may be sent twice. Unless this says otherwise, GET, HEAD, OPTIONS and TRACE may.
  std::optional<bool> idempotent{};
  /// For `Balance::hash`.
  std::string key{};
  /// In place of the client's limit. `open` has no other.
  std::optional<std::uint64_t> max_response{};
  /// Lets `open` return while `stream` still runs. What that borrows must then outlive the response's body.
  /// The read that reports the body's end waits for `stream`, and fails if the upload does.
  bool duplex = false;
};

struct ResponseHead {
  int status = 0;
  /// Without Content-Encoding and Content-Length, if the client decompresses the body.
  HttpFields headers{};
  /// Where redirects led; empty if there were none.
  std::string redirected_to{};

  /// Whether the status is from 200 to 299.
  [[nodiscard]] bool ok() const noexcept { return status >= 200 && status < 300; }
  /// The first header of that name, in any case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept;
};

struct Response : ResponseHead {
  std::string body{};
};

/// A body that is read piece by piece, as it arrives. Copies share one position. If the last goes before the
/// end, the transfer is cut off. It may outlive its client, but use and destroy it on that one's scheduler.
class BodyReader {
 public:
  /// An empty body.
  BodyReader() noexcept = default;
  explicit BodyReader(std::shared_ptr<detail::http::BodySource> source) noexcept
      : source_(std::move(source)) {}

  /// The next piece, valid until the next call; empty at the end. The deadline that `open` was given still
  /// holds. With neither, it waits for the client's `timeout`. After a timeout it may be called again.
  [[nodiscard]] Result<std::string_view> read(Deadline deadline = {}) const;
  /// Passes the rest to `write`.
  [[nodiscard]] Result<void> copy_to(Request::Writer write) const;

 private:
  std::shared_ptr<detail::http::BodySource> source_;
};

struct StreamedResponse : ResponseHead {
  BodyReader body{};
};

/// Percent-encodes `text`, so that it stays one segment of a path, or one value of a query.
[[nodiscard]] std::string escape(std::string_view text);

}  // namespace mt::http
