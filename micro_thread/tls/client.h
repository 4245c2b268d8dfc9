#pragma once

#include <micro_thread/net/stream.h>
#include <micro_thread/net/tls_connector.h>
#include <micro_thread/net/tls_error.h>

#include <string>
#include <vector>

namespace mt::tls {

/// The files are PEM, and are read once, by `Client::create`.
struct ClientOptions {
  /// The authorities to trust. Empty means the system's.
  std::string ca{};
  /// Ours, for a server that asks: the leaf first, then any intermediates.
  std::string certificate{};
  /// Its private key, with no password. Empty means that it is in the certificate's file.
  std::string key{};
  /// The name to ask for and to verify, in place of the host that is called.
  std::string server_name{};
  /// Application protocols to offer, the best first. Empty leaves them to the HTTP or gRPC client.
  std::vector<std::string> alpn{};
  /// Accepts any certificate, so anyone on the path can read and change the traffic.
  bool insecure_skip_verify = false;
};

/// The client's side of TLS 1.2 and 1.3. Give it to `BackendOptions::tls` or `TcpOptions::tls`, or call its
/// `handshake` on a Stream. Copies are cheap and thread-safe, and resume each other's sessions.
class Client : public TlsConnector {
 public:
  /// Empty, which stands for plain TCP.
  Client() noexcept = default;

  /// It needs no scheduler. A bad file fails with `tls::Code::bad_file`.
  [[nodiscard]] static Result<Client> create(const ClientOptions& options = {});

 private:
  explicit Client(std::shared_ptr<const detail::TlsClientContext> context) noexcept
      : TlsConnector(std::move(context)) {}
};

}  // namespace mt::tls
