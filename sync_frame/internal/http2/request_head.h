#pragma once

#include <sync_frame/http_message.h>

namespace mt::detail::frame {

/// Makes a request of the fields of an HTTP/2 head, which nghttp2 has checked. It writes over the text of an
/// earlier request, as one client's heads are so alike that this then allocates nothing.
class RequestHead {
 public:
  void begin(std::size_t most_headers) noexcept;
  void add(std::string_view name, std::string_view value);
  void end(bool is_too_large);

  /// Only its method, target and headers are used.
  HttpRequest request;
  /// An `http::error`, if it must be refused.
  std::optional<Error> flaw;
  /// A value had a space at one end, which is gone now. gRPC allows that, and HTTP/2 does not.
  bool had_outer_space = false;
  std::size_t bytes = 0;

 private:
  static constexpr std::size_t none = SIZE_MAX;

  void add_header(std::string_view name, std::string_view value);

  std::size_t most_headers_ = 0;
  std::size_t count_ = 0;
  std::size_t host_ = none;  // Places among the headers.
  std::size_t cookie_ = none;
};

}  // namespace mt::detail::frame
