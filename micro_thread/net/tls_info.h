#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mt {

/// What a TLS handshake agreed on, and who the peer is.
struct TlsInfo {
  std::string_view version{};  ///< "TLSv1.2" or "TLSv1.3". It never dangles, nor does `cipher`.
  std::string_view cipher{};   ///< Such as "TLS_AES_128_GCM_SHA256".
  std::string alpn{};          ///< The application protocol; empty if none was agreed on.
  std::string server_name{};   ///< The name that the client asked for (SNI); empty if it named none.
  bool resumed = false;        ///< Whether an earlier session was resumed.

  // From the peer's certificate. All are empty unless it was verified.
  std::string subject{};             ///< As RFC 2253 writes it, such as "CN=billing,O=Shop".
  std::string common_name{};         ///< The subject's common name.
  std::vector<std::string> names{};  ///< Its alternative names: hosts, IP addresses, URIs and mail addresses.
};

}  // namespace mt
