#pragma once

#include <micro_thread/net/stream.h>
#include <micro_thread/net/tls_error.h>

#include <string>
#include <vector>

namespace mt::detail {
class TlsServerContext;
}

namespace mt::tls {

/// The files are PEM, and are read once, by `Server::create`.
struct ServerOptions {
  /// The leaf first, then any intermediates.
  std::string certificate{};
  /// Its private key, with no password. Empty means that it is in the certificate's file.
  std::string key{};
  /// If set, every client must show a certificate from one of these authorities.
  std::string client_ca{};
  /// Application protocols, the best first. A client that offers only others is refused.
  std::vector<std::string> alpn{};
};

/// The server's side of TLS 1.2 and 1.3, for a program that accepts connections itself. An App needs only its
/// config. Copies are cheap and thread-safe, and resume each other's sessions.
class Server {
 public:
  /// It needs no scheduler. A bad file fails with `tls::Code::bad_file`.
  [[nodiscard]] static Result<Server> create(const ServerOptions& options);

  /// Starts TLS on an accepted stream that nobody else uses. Give it a deadline, as a client may stall. After
  /// a failure the stream can only be closed.
  [[nodiscard]] Result<void> handshake(Stream& stream, Deadline deadline = {}) const;

 private:
  explicit Server(std::shared_ptr<const detail::TlsServerContext> context) noexcept
      : context_(std::move(context)) {}

  std::shared_ptr<const detail::TlsServerContext> context_;
};

}  // namespace mt::tls
