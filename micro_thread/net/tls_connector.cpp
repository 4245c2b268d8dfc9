#include <micro_thread/net/tls_connector.h>

#include <micro_thread/net/internal/tls/engine.h>

namespace mt {

Result<void> TlsConnector::handshake(Stream& stream, std::string_view host, Deadline deadline) const {
  return handshake_offering({}, stream, host, deadline);
}

Result<void> TlsConnector::handshake_offering(const std::vector<std::string>& alpn, Stream& stream,
                                              std::string_view host, Deadline deadline) const {
  if (!context_)
    return Error(std::errc::invalid_argument, "handshake").with_reason("the TLS connector is empty");
  const auto context = context_;  // This object may be assigned to during the wait.
  return context->handshake(stream, host, deadline, alpn);
}

bool TlsConnector::operator==(const TlsConnector& other) const noexcept {
  return context_ == other.context_ ||
         (context_ && other.context_ && context_->fingerprint == other.context_->fingerprint);
}

}  // namespace mt
