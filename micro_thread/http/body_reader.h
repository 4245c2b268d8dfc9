#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/function_ref.h>
#include <micro_thread/base/result.h>

#include <memory>

namespace mt::detail::http {
class BodySource;
}

namespace mt::http {

/// Sends one more piece of a streamed body. It parks while the peer is too far behind.
using BodyWriter = FunctionRef<Result<void>(std::string_view piece)>;

/// A body that is read piece by piece, as it arrives: a response's in the client, or a request's in a server.
/// The peer waits while nobody reads. Copies share one position. Use it on the scheduler that it came from.
class BodyReader {
 public:
  /// Has no body, so `read` fails.
  BodyReader() noexcept = default;
  /// For the library's own use.
  explicit BodyReader(std::shared_ptr<detail::http::BodySource> source) noexcept
      : source_(std::move(source)) {}

  /// Returns the next piece, which is valid until the next call, or an empty one at the end. After a timeout
  /// it may be called again.
  [[nodiscard]] Result<std::string_view> read(Deadline deadline = {}) const;
  /// Passes the rest of the body to `write`.
  [[nodiscard]] Result<void> copy_to(BodyWriter write) const;

 private:
  std::shared_ptr<detail::http::BodySource> source_;
};

}  // namespace mt::http
