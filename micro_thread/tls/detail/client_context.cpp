#include <micro_thread/tls/detail/client_context.h>

#include <micro_thread/net/internal/tls/filter.h>
#include <micro_thread/tls/internal/context.h>
#include <micro_thread/tls/internal/openssl_engine.h>
#include <micro_thread/tls/internal/peer_name.h>
#include <micro_thread/tls/internal/session_cache.h>
#include <micro_thread/tls/internal/system_trust.h>

namespace mt::detail {
namespace {

class OpenSslClient final : public TlsClientContext, public std::enable_shared_from_this<OpenSslClient> {
 public:
  Result<void> set_up(const tls::ClientOptions& options, const TlsFiles& files) {
    const NoPark guard("OpenSSL");
    const Result<std::string> alpn = encode_alpn(options.alpn);
    if (!alpn) return alpn.error();
    if (!options.server_name.empty()) {
      if (auto name = PeerName::parse(options.server_name); !name)
        return name.error().with_step("set up TLS for");
    }
    if (options.insecure_skip_verify && !options.ca.empty()) {
      return Error(std::errc::invalid_argument, "set up TLS")
          .with_reason("insecure_skip_verify would ignore the ca; set only one");
    }
    Result<Owned<SSL_CTX>> made = new_context(TLS_client_method(), files);
    if (!made) return made.error();
    context_ = std::move(*made);
    server_name_ = options.server_name;
    alpn_ = options.alpn;
    verifies_ = !options.insecure_skip_verify;
    trusts_system_ = verifies_ && options.ca.empty();
    fingerprint =
        digest_of({files.certificate.text, files.ca.text, server_name_, *alpn, verifies_ ? "v" : ""});

    SSL_CTX* context = context_.get();
    SSL_CTX_set_verify(context, verifies_ ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_set_app_data(context, this);
    SSL_CTX_sess_set_new_cb(context, keep_session);
    SSL_CTX_set_cert_cb(context, on_certificate_request, nullptr);
    return {};
  }

  Result<void> handshake(Stream& stream, std::string_view host, Deadline deadline,
                         const std::vector<std::string>& alpn) const override {
    if (!stream.is_open()) return fail_fairly(Error(Errc::closed, "handshake"));
    if (!server_name_.empty()) host = server_name_;
    const Endpoint peer = stream.peer();
    Result<PeerName> name = host.empty() ? PeerName::of(peer) : PeerName::parse(host);
    if (!name && !verifies_ && host.empty()) name = PeerName();
    const Result<std::string> protocols = encode_alpn(to_offer(alpn));
    const Result<X509_STORE*> trusted = !name            ? name.error()
                                        : !protocols     ? protocols.error()
                                        : trusts_system_ ? system_trust(deadline)
                                                         : Result<X509_STORE*>(nullptr);
    auto engine =
        std::make_unique<OpenSslEngine>(std::shared_ptr<SSL_CTX>(shared_from_this(), context_.get()), false);
    const bool offers_session = trusted && aim(*engine, *name, peer, *trusted, *protocols);
    const std::string session_key = offers_session ? engine->session_key : std::string();
    // Even after a failure so far, so that the stream cannot be used in the clear by mistake.
    Result<void> shaken = Filter::start(stream, std::move(engine), deadline,
                                        [&] { return trusted ? Result<void>() : trusted.error(); });
    if (shaken || !offers_session) return shaken;
    // Some servers issue tickets, and then abort every handshake that offers one.
    if (shaken.error().code().category() == tls::error_category()) {
      sessions_.shun(session_key);
    } else {
      sessions_.forget(session_key);
    }
    return shaken;
  }

 private:
  /// The user's list wins, but a server must not be able to choose HTTP/2 from a caller that will not speak
  /// it.
  std::vector<std::string> to_offer(const std::vector<std::string>& callers) const {
    std::vector<std::string> own = alpn_;
    if (!callers.empty() && std::ranges::find(callers, "h2") == callers.end()) std::erase(own, "h2");
    return own.empty() ? callers : own;
  }

  /// True if it will offer a session.
  bool aim(OpenSslEngine& engine, const PeerName& name, const Endpoint& peer, X509_STORE* trusted,
           const std::string& alpn) const {
    const NoPark guard("OpenSSL");
    SSL& ssl = engine.ssl();
    name.apply(ssl);
    if (trusted != nullptr) must(SSL_set1_verify_cert_store(&ssl, trusted) == 1);
    if (!alpn.empty())
      must(SSL_set_alpn_protos(&ssl, as_bytes(alpn), static_cast<unsigned>(alpn.size())) == 0);
    // With the address, as the replicas of one name seldom share their ticket keys. With the protocols, as a
    // balancer may route by them.
    engine.session_key = fmt::format("{} {} {}", name.text, peer, alpn);
    const Owned<SSL_SESSION> session = sessions_.find(engine.session_key);
    if (!session) return false;
    // Each ticket leads to the next, so a server could otherwise outlive its certificate.
    const X509* server = SSL_SESSION_get0_peer(session.get());
    if (verifies_ && (server == nullptr || X509_cmp_current_time(X509_get0_notAfter(server)) <= 0))
      return false;
    return SSL_set_session(&ssl, session.get()) == 1;
  }

  static int keep_session(SSL* ssl, SSL_SESSION* session) noexcept {
    OpenSslEngine::of(*ssl).awaits_verdict = false;
    static_cast<OpenSslClient*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl)))
        ->sessions_.keep(OpenSslEngine::of(*ssl).session_key, *session);
    return 0;  // It has made a copy.
  }

  static int on_certificate_request(SSL* ssl, void* /*unused*/) noexcept {
    OpenSslEngine::of(*ssl).signs.was_asked_for_certificate = true;
    OpenSslEngine::of(*ssl).awaits_verdict = SSL_version(ssl) >= TLS1_3_VERSION;
    return 1;
  }

  Owned<SSL_CTX> context_;
  std::string server_name_;
  std::vector<std::string> alpn_;
  bool verifies_ = true;
  bool trusts_system_ = false;
  mutable SessionCache sessions_;
};

}  // namespace

Result<std::shared_ptr<const TlsClientContext>> new_tls_client(const tls::ClientOptions& options,
                                                               const TlsFiles& files) {
  auto client = std::make_shared<OpenSslClient>();
  if (auto ready = client->set_up(options, files); !ready) return ready.error();
  return client;
}

}  // namespace mt::detail
