// When a client stops offering a session.

#include <micro_thread/tls/internal/openssl.h>

#include "tls/support.h"

namespace {

using mt::detail::Owned;

/// Tells whether it resumed, once it has read a greeting, and so the ticket before that.
mt::Result<bool> visit(const mt::TlsConnector& client, const mt::Endpoint& server) {
  mt::Stream stream = mt::connect(server, 10s).value();
  if (auto shaken = client.handshake(stream, "localhost", 10s); !shaken) return shaken.error();
  std::array<char, 1> greeting{};
  if (auto size = stream.read_some(greeting, 10s); !size) return size.error();
  return stream.tls()->resumed;
}

/// Greets whoever connects, with `greet`.
struct Greeter {
  explicit Greeter(std::function<void(mt::Stream&)> greet) {
    auto accept = [this, greet = std::move(greet)] {
      while (mt::Result<mt::Stream> stream = listener.accept()) greet(*stream);
    };
    tasks.spawn(std::move(accept), {.stack_size = std::size_t{256} * 1024}).value();
  }

  mt::Listener listener = mt::listen(any_port()).value();
  mt::TaskSet tasks;
};

REAL_TEST(TlsResumption, AServerThatAbortsAtItsOwnTicketsIsOfferedNoMore) {
  const Pki pki;
  // OpenSSL does that if it verifies clients, and has no session id context.
  const Owned<SSL_CTX> context(SSL_CTX_new(TLS_server_method()));
  ASSERT_EQ(SSL_CTX_use_certificate_file(context.get(), pki.leaf.file().c_str(), SSL_FILETYPE_PEM), 1);
  ASSERT_EQ(SSL_CTX_use_PrivateKey_file(context.get(), pki.leaf.key_file().c_str(), SSL_FILETYPE_PEM), 1);
  ASSERT_EQ(SSL_CTX_load_verify_file(context.get(), pki.authority.file().c_str()), 1);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  const Greeter server([&](mt::Stream& stream) {
    const Owned<SSL> ssl(SSL_new(context.get()));
    SSL_set_fd(ssl.get(), stream.fd());
    int result = 0;
    do {
      ERR_clear_error();
      result = SSL_accept(ssl.get());
    } while (SSL_get_error(ssl.get(), result) == SSL_ERROR_WANT_READ && mt::sleep(1ms));
    if (result == 1) SSL_write(ssl.get(), "!", 1);
    ERR_clear_error();
    std::error_code end;
    (void)read_to_end(stream, &end);
  });
  const mt::tls::Client client = pki.client_as(pki.billing);
  EXPECT_FALSE(visit(client, server.listener.local()).value());
  (void)visit(client, server.listener.local());  // The one that may fail.
  for (int count = 0; count < 3; ++count) EXPECT_OK(visit(client, server.listener.local()));
}

REAL_TEST(TlsResumption, AHandshakeThatIsCutCostsOnlyItsSession) {
  const Pki pki;
  const mt::tls::Server tls = pki.server();
  int visits = 0;
  const Greeter server([&](mt::Stream& stream) {
    if (++visits != 2 && tls.handshake(stream, 10s)) (void)stream.write_all("!");
  });
  const mt::tls::Client client = pki.client();
  EXPECT_FALSE(visit(client, server.listener.local()).value());
  EXPECT_FALSE(visit(client, server.listener.local()).has_value());
  EXPECT_FALSE(visit(client, server.listener.local()).value());
  EXPECT_TRUE(visit(client, server.listener.local()).value());
}

REAL_TEST(TlsResumption, ASessionEndsWithTheServersCertificate) {
  const Pki pki;
  const mt::tls::Server tls = Pki::server_as(pki.authority.issue({.valid_until = 2s}));
  const Greeter server([&](mt::Stream& stream) {
    if (tls.handshake(stream, 10s)) (void)stream.write_all("!");
  });
  const mt::tls::Client client = pki.client();
  (void)visit(client, server.listener.local());  // On a slow machine it has expired already.
  mt::sleep(2100ms).value();
  EXPECT_TLS_FAILS(visit(client, server.listener.local()), mt::tls::Code::expired);
}

}  // namespace
