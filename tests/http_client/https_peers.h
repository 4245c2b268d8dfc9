#pragma once

// Servers behind TLS, and clients that trust them.

#include <micro_thread/tls/client.h>
#include <micro_thread/tls/server.h>

#include "http_peers.h"
#include "tls/certificates.h"

inline const Certificate& root() {
  static const Certificate made = Certificate::authority();
  return made;
}

inline mt::tls::Server tls_server(const Certificate& own = root().issue(), std::string client_ca = {}) {
  return mt::tls::Server::create(
             {.certificate = own.file(), .key = own.key_file(), .client_ca = std::move(client_ca)})
      .value();
}

inline http::ClientOptions trusting(mt::tls::ClientOptions tls = {}) {
  tls.ca = root().file();
  return {.backend = {.tls = mt::tls::Client::create(tls).value()}};
}

/// Answers with the name that was asked for, and the client's own.
inline void greet(mt::Stream& stream) {
  const std::string body = stream.tls()->server_name + '/' + stream.tls()->common_name;
  while (!read_head(stream).empty())
    (void)stream.write_all(fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", body.size(), body));
}

class SecureServer : public RawServer {
 public:
  explicit SecureServer(const std::function<void(mt::Stream&)>& serve = greet,
                        const mt::tls::Server& tls = tls_server())
      : RawServer([=](mt::Stream& stream) {
          if (tls.handshake(stream)) return serve(stream);
          (void)hang();  // A close could overtake the alert.
        }) {}

  [[nodiscard]] std::string url(std::string_view host = "localhost") const {
    return fmt::format("https://{}:{}", host, address().port());
  }
};
