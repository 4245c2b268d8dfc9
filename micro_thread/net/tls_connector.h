#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

#include <memory>
#include <string>
#include <vector>

namespace mt {

class Stream;

namespace detail {
class Dialer;
class TlsClientContext;
}  // namespace detail

/// A TLS client's settings, as the options of calls hold them. Assign a `tls::Client` to it: that comes from
/// libmt-tls, which alone needs OpenSSL. An empty one stands for plain TCP. Copies are cheap and thread-safe.
class TlsConnector {
 public:
  TlsConnector() noexcept = default;

  explicit operator bool() const noexcept { return context_ != nullptr; }

  /// Starts TLS on a connected stream that nobody else uses, and verifies that the peer is `host`: a name or
  /// an IP address. Empty means the address that the stream is connected to. After a failure the stream can
  /// only be closed.
  [[nodiscard]] Result<void> handshake(Stream& stream, std::string_view host, Deadline deadline = {}) const;

  /// Equal ones were made from the same options and file contents, so they may share connections.
  bool operator==(const TlsConnector& other) const noexcept;

 protected:
  explicit TlsConnector(std::shared_ptr<const detail::TlsClientContext> context) noexcept
      : context_(std::move(context)) {}

 private:
  friend class detail::Dialer;

  [[nodiscard]] Result<void> handshake_offering(const std::vector<std::string>& alpn, Stream& stream,
                                                std::string_view host, Deadline deadline) const;

  std::shared_ptr<const detail::TlsClientContext> context_;
};

}  // namespace mt
