#include <micro_thread/net/tls_error.h>

namespace mt {
namespace {

const char* describe(tls::Code code) noexcept {
  switch (code) {
    case tls::Code::wrong_name: return "The peer's certificate is for another name";
    case tls::Code::expired: return "The peer's certificate has expired";
    case tls::Code::not_yet_valid: return "The peer's certificate is not valid yet";
    case tls::Code::self_signed: return "The peer's certificate is self-signed";
    case tls::Code::untrusted: return "The peer's certificate is not from a trusted authority";
    case tls::Code::bad_certificate: return "The peer's certificate is not acceptable";
    case tls::Code::no_certificate: return "The peer sent no certificate";
    case tls::Code::certificate_required: return "The peer requires a client certificate";
    case tls::Code::certificate_rejected: return "The peer rejected our certificate";
    case tls::Code::not_tls: return "The peer does not speak TLS";
    case tls::Code::nothing_in_common: return "No TLS version, cipher or application protocol in common";
    case tls::Code::protocol: return "TLS protocol error";
    case tls::Code::cut_short: return "The peer closed the connection without a TLS close_notify";
    case tls::Code::bad_file: return "Unusable TLS file";
  }
  return "Unknown TLS error";
}

bool is_about_a_certificate(int code) noexcept {
  return code <= static_cast<int>(tls::Code::certificate_rejected);
}

class TlsCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "tls"; }
  [[nodiscard]] std::string message(int code) const override {
    return describe(static_cast<tls::Code>(code));
  }
  [[nodiscard]] std::error_condition default_error_condition(int code) const noexcept override {
    if (is_about_a_certificate(code)) return std::errc::permission_denied;
    if (static_cast<tls::Code>(code) == tls::Code::cut_short) return std::errc::connection_reset;
    if (static_cast<tls::Code>(code) == tls::Code::bad_file) return std::errc::invalid_argument;
    return std::errc::protocol_error;
  }
};

}  // namespace

const std::error_category& tls::error_category() noexcept {
  // Errors outlive static objects.
  static const auto* const category = new TlsCategory;  // NOLINT(bugprone-unhandled-exception-at-new)
  return *category;
}

bool detail::is_certificate_failure(const Error& error) noexcept {
  return error.code().category() == tls::error_category() && is_about_a_certificate(error.code().value());
}

}  // namespace mt
