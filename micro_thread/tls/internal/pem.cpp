#include <micro_thread/tls/internal/pem.h>

#include <openssl/pem.h>

namespace mt::detail {
namespace {

Owned<BIO> open_text(const std::string& text) {
  return own(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

// Without this, OpenSSL would ask on the terminal.
int refuse_password(char* /*into*/, int /*size*/, int /*writes*/, void* was_asked) noexcept {
  *static_cast<bool*>(was_asked) = true;
  return -1;
}

}  // namespace

Error file_error(const TlsFiles::File& file, const char* step) {
  constexpr std::size_t longest = 70;  // An Error would cut off the end, which says the most.
  const std::string& path = file.path;
  return {tls::Code::bad_file, step,
          path.size() <= longest ? path : "..." + path.substr(path.size() - longest)};
}

Result<std::vector<Owned<X509>>> parse_certificates(const TlsFiles::File& file, const char* step) {
  const Owned<BIO> text = open_text(file.text);
  std::vector<Owned<X509>> certificates;
  bool was_asked = false;
  while (Owned<X509> next{PEM_read_bio_X509_AUX(text.get(), nullptr, refuse_password, &was_asked)})
    certificates.push_back(std::move(next));
  const bool is_at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  if (!is_at_end) return file_error(file, step).with_reason("a PEM block in it is damaged or cut short");
  if (certificates.empty()) return file_error(file, step).with_reason("it holds no PEM certificate");
  return certificates;
}

Result<Owned<EVP_PKEY>> parse_key(const TlsFiles::File& file) {
  bool was_asked = false;
  Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(open_text(file.text).get(), nullptr, refuse_password, &was_asked));
  ERR_clear_error();
  if (key) return key;
  const Error flaw = file_error(file, key_step);
  if (was_asked) return flaw.with_reason("it is protected by a password; remove that with `openssl pkey`");
  return flaw.with_reason(file.text.find("PRIVATE KEY-----") == std::string::npos
                              ? "it holds no PEM private key"
                              : "the key in it is damaged or cut short");
}

}  // namespace mt::detail
