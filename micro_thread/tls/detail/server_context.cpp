#include <micro_thread/tls/detail/server_context.h>

#include <micro_thread/net/internal/tls/filter.h>
#include <micro_thread/tls/internal/context.h>
#include <micro_thread/tls/internal/openssl_engine.h>
#include <micro_thread/tls/internal/pem.h>
#include <micro_thread/tls/internal/ticket_keys.h>

namespace mt::detail {
namespace {

class OpenSslServer final : public TlsServerContext, public std::enable_shared_from_this<OpenSslServer> {
 public:
  Result<void> set_up(const TlsFiles& files, const std::vector<std::string>& alpn,
                      std::shared_ptr<TicketKeys> ticket_keys) {
    const NoPark guard("OpenSSL");
    if (files.certificate.path.empty())
      return Error(tls::Code::bad_file, certificate_step).with_reason("a server needs one");
    Result<std::string> protocols = encode_alpn(alpn);
    if (!protocols) return protocols.error();
    alpn_ = std::move(*protocols);
    ticket_keys_ = std::move(ticket_keys);
    Result<Owned<SSL_CTX>> made = new_context(TLS_server_method(), files);
    if (!made) return made.error();
    context_ = std::move(*made);

    SSL_CTX* context = context_.get();
    SSL_CTX_set_app_data(context, this);
    SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    if (!files.ca.path.empty())
      SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    if (!alpn_.empty()) SSL_CTX_set_alpn_select_cb(context, choose_protocol, this);
    set_up_resumption(files);
    return {};
  }

  Result<void> handshake(Stream& stream, Deadline deadline,
                         FunctionRef<Result<void>()> before_step) const override {
    return Filter::start(stream, std::make_unique<OpenSslEngine>(share_context(), true), deadline,
                         before_step);
  }

 private:
  std::shared_ptr<SSL_CTX> share_context() const { return {shared_from_this(), context_.get()}; }

  // By tickets alone, so that no worker keeps a cache.
  void set_up_resumption(const TlsFiles& files) {
    SSL_CTX* context = context_.get();
    ticket_cipher_ = own(EVP_CIPHER_fetch(nullptr, "AES-256-CBC", nullptr));
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 1);
    SSL_CTX_set_timeout(context, TicketKeys::period / std::chrono::seconds(1));
    SSL_CTX_set_tlsext_ticket_key_evp_cb(context, protect_ticket);
    SSL_CTX_set_session_ticket_cb(context, nullptr, judge_ticket, nullptr);
    // A session does not resume under another certificate, or under other authorities for clients.
    const Digest identity = digest_of({files.certificate.text, files.ca.text});
    SSL_CTX_set_session_id_context(context, identity.data(), std::tuple_size_v<Digest>);
  }

  static int protect_ticket(SSL* ssl, unsigned char* name, unsigned char* iv, EVP_CIPHER_CTX* cipher,
                            EVP_MAC_CTX* mac, int encrypts) noexcept {
    const auto& self = *static_cast<OpenSslServer*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl)));
    const TicketKeys::Work work{*self.ticket_cipher_, name, iv, *cipher, *mac};
    return encrypts != 0 ? self.ticket_keys_->start_sealing(work) : self.ticket_keys_->start_opening(work);
  }

  static SSL_TICKET_RETURN judge_ticket(SSL* ssl, SSL_SESSION* session, const unsigned char* /*name*/,
                                        std::size_t /*name_size*/, SSL_TICKET_STATUS status,
                                        void* /*unused*/) noexcept {
    if (status != SSL_TICKET_SUCCESS && status != SSL_TICKET_SUCCESS_RENEW)
      return SSL_TICKET_RETURN_IGNORE_RENEW;
    // Each ticket leads to the next, so a client could otherwise outlive its certificate.
    const X509* client = SSL_SESSION_get0_peer(session);
    if (client != nullptr && X509_cmp_current_time(X509_get0_notAfter(client)) <= 0)
      return SSL_TICKET_RETURN_IGNORE_RENEW;
    // Most TLS 1.3 clients use a ticket once.
    return SSL_version(ssl) >= TLS1_3_VERSION ? SSL_TICKET_RETURN_USE_RENEW : SSL_TICKET_RETURN_USE;
  }

  static int choose_protocol(SSL* /*ssl*/, const unsigned char** chosen, unsigned char* chosen_size,
                             const unsigned char* offered, unsigned offered_size, void* self) noexcept {
    const std::string& ours = static_cast<OpenSslServer*>(self)->alpn_;
    const int outcome =
        SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size, as_bytes(ours),
                              static_cast<unsigned>(ours.size()), offered, offered_size);
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
  }

  Owned<SSL_CTX> context_;
  Owned<EVP_CIPHER> ticket_cipher_;
  std::string alpn_;
  std::shared_ptr<TicketKeys> ticket_keys_;
};

}  // namespace

std::shared_ptr<TicketKeys> new_ticket_keys() {
  return std::make_shared<TicketKeys>(TicketKeys::Clock::now());
}

void forget_old_ticket_keys(TicketKeys& keys) noexcept { keys.advance_to(TicketKeys::Clock::now()); }

Result<std::shared_ptr<const TlsServerContext>> TlsServerContext::create(
    const TlsFiles& files, const std::vector<std::string>& alpn, std::shared_ptr<TicketKeys> ticket_keys) {
  auto server = std::make_shared<OpenSslServer>();
  if (auto ready = server->set_up(files, alpn, std::move(ticket_keys)); !ready) return ready.error();
  return server;
}

}  // namespace mt::detail
