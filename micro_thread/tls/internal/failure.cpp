#include <micro_thread/tls/internal/failure.h>

namespace mt::detail {
namespace {

Error tls_error(tls::Code code, const char* reason = nullptr) noexcept {
  return Error(code, "handshake").with_reason(reason);
}

Error explain_verdict(long verdict) noexcept {
  switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH: return tls_error(tls::Code::wrong_name);
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return tls_error(tls::Code::wrong_name,
                       "it does not list this IP address; call by name, or set server_name");
    case X509_V_ERR_CERT_HAS_EXPIRED: return tls_error(tls::Code::expired);
    case X509_V_ERR_CERT_NOT_YET_VALID: return tls_error(tls::Code::not_yet_valid);
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT: return tls_error(tls::Code::self_signed);
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_CERT_UNTRUSTED:
      return tls_error(tls::Code::untrusted, X509_verify_cert_error_string(verdict));
    default: return tls_error(tls::Code::bad_certificate, X509_verify_cert_error_string(verdict));
  }
}

Error explain_alert(const SSL& ssl, const FailureSigns& signs) noexcept {
  const char* text = SSL_alert_desc_string_long(*signs.alert);
  const bool is_client = SSL_is_server(&ssl) == 0;
  const bool had_none = signs.was_asked_for_certificate && SSL_get_certificate(&ssl) == nullptr;
  switch (*signs.alert) {
    case SSL_AD_CLOSE_NOTIFY: return {Errc::end_of_stream, "handshake"};
    case SSL_AD_CERTIFICATE_REQUIRED: return tls_error(tls::Code::certificate_required);
    case SSL_AD_BAD_CERTIFICATE:
    case SSL_AD_UNSUPPORTED_CERTIFICATE:
    case SSL_AD_CERTIFICATE_REVOKED:
    case SSL_AD_CERTIFICATE_EXPIRED:
    case SSL_AD_CERTIFICATE_UNKNOWN:
    case SSL_AD_UNKNOWN_CA:
    case SSL_AD_ACCESS_DENIED:
      return had_none ? tls_error(tls::Code::certificate_required)
                      : tls_error(tls::Code::certificate_rejected, text);
    case SSL_AD_DECRYPT_ERROR:  // A signature did not verify.
      return tls_error(is_client && signs.was_asked_for_certificate ? tls::Code::certificate_rejected
                                                                    : tls::Code::protocol,
                       text);
    case SSL_AD_HANDSHAKE_FAILURE:  // TLS 1.2 has no better alert for a missing certificate.
      return had_none ? tls_error(tls::Code::certificate_required)
                      : tls_error(tls::Code::nothing_in_common, text);
    case SSL_AD_PROTOCOL_VERSION:
    case SSL_AD_INSUFFICIENT_SECURITY:
    case SSL_AD_NO_APPLICATION_PROTOCOL: return tls_error(tls::Code::nothing_in_common, text);
    default: return tls_error(tls::Code::protocol, text);
  }
}

}  // namespace

Error explain_failure(const SSL& ssl, const FailureSigns& signs) noexcept {
  const unsigned long last = ERR_peek_last_error();
  const char* text = take_openssl_reason();
  if (signs.alert) return explain_alert(ssl, signs);
  switch (ERR_GET_LIB(last) == ERR_LIB_SSL ? ERR_GET_REASON(last) : 0) {
    case SSL_R_CERTIFICATE_VERIFY_FAILED: return explain_verdict(SSL_get_verify_result(&ssl));
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE: return tls_error(tls::Code::no_certificate);
    case SSL_R_NO_APPLICATION_PROTOCOL:
    case SSL_R_NO_SHARED_CIPHER:
    case SSL_R_NO_SHARED_SIGNATURE_ALGORITHMS:
    case SSL_R_NO_SUITABLE_KEY_SHARE:
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_VERSION_TOO_LOW: return tls_error(tls::Code::nothing_in_common, text);
    default: return tls_error(tls::Code::protocol, text);
  }
}

}  // namespace mt::detail
