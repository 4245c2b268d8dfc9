#include <micro_thread/tls/internal/openssl_engine.h>

#include <micro_thread/tls/internal/describe.h>

namespace mt::detail {

SSL& OpenSslEngine::ssl() {
  if (ssl_) return *ssl_;
  Owned<SSL> made = own(SSL_new(context_.get()));
  must(SSL_set_app_data(made.get(), this) == 1);
  wire_.connect(*made);
  SSL_set_info_callback(made.get(), on_event);
  is_server_ ? SSL_set_accept_state(made.get()) : SSL_set_connect_state(made.get());
  ssl_ = std::move(made);
  return *ssl_;
}

void OpenSslEngine::on_event(const SSL* ssl, int event, int value) noexcept {
  if (event == SSL_CB_READ_ALERT) {
    const auto alert = static_cast<std::uint8_t>(value);
    if (value >> 8 == SSL3_AL_FATAL || alert == SSL_AD_CLOSE_NOTIFY) of(*ssl).signs.alert = alert;
  } else if (event == SSL_CB_CONNECT_LOOP && SSL_get_state(ssl) == TLS_ST_CR_KEY_UPDATE) {
    of(*ssl).was_asked_to_leave = true;
  }
}

bool OpenSslEngine::is_starved(std::string_view input) const noexcept {
  return !has_work_ && Wire::front_record(input) == 0 && (has_begun_ || Wire::looks_like_tls(input));
}

Result<bool> OpenSslEngine::shake_hands(std::string_view& input, Buffer& output) {
  if (!has_begun_ && !Wire::looks_like_tls(input)) return Error(tls::Code::not_tls, "handshake");
  has_begun_ = has_begun_ || Wire::front_record(input) != 0;
  has_work_ = false;
  const NoPark guard("OpenSSL");
  SSL& connection = ssl();
  wire_.lend(&input, output);
  const bool is_done = SSL_do_handshake(&connection) == 1;
  if (!is_done && !wire_.has_run_dry()) return explain_failure(connection, signs);
  if (!is_done && Wire::has_bad_header(input))
    return Error(tls::Code::protocol, "handshake").with_reason("bad record header");
  RecordBuffers::free(connection);
  if (is_done) info = std::make_shared<const TlsInfo>(describe_connection(connection));
  last_flight_can_wait = is_server_ && SSL_version(&connection) >= TLS1_3_VERSION;
  return is_done;
}

std::size_t OpenSslEngine::decrypt(std::string_view& input, std::span<char> room, Buffer& output,
                                   std::error_code& end) noexcept {
  if (is_starved(input)) return 0;
  end = failure_;
  if (end) return 0;
  const NoPark guard("OpenSSL");
  wire_.lend(&input, output);
  std::size_t filled = 0;
  do {
    char first = 0;
    std::size_t size = 0;
    if ((room.empty() ? SSL_peek_ex(ssl_.get(), &first, 1, &size)
                      : SSL_read_ex(ssl_.get(), &room[filled], room.size() - filled, &size)) != 1) {
      has_work_ = false;
      if (signs.alert == SSL_AD_CLOSE_NOTIFY) {
        end = Errc::end_of_stream;
      } else if (!wire_.has_run_dry()) {
        end = fail();
      } else if (Wire::has_bad_header(input)) {
        end = failure_ = tls::Code::protocol;
      }
      break;
    }
    if (!room.empty()) filled += size;
    has_work_ = filled == room.size() && SSL_pending(ssl_.get()) != 0;
  } while (filled < room.size() && Wire::front_record(input) != 0);
  buffers_.after_use(*ssl_);
  return filled;
}

std::error_code OpenSslEngine::encrypt(std::string_view plaintext, Buffer& output) noexcept {
  if (failure_) return failure_;
  const NoPark guard("OpenSSL");
  wire_.lend(nullptr, output);
  std::size_t written = 0;
  if (SSL_write_ex(ssl_.get(), plaintext.data(), plaintext.size(), &written) != 1) return fail();
  buffers_.after_use(*ssl_);
  return {};
}

void OpenSslEngine::close(Buffer& output) noexcept {
  if (failure_) return;
  const NoPark guard("OpenSSL");
  wire_.lend(nullptr, output);
  if (SSL_shutdown(ssl_.get()) < 0) ERR_clear_error();
  RecordBuffers::free(*ssl_);
}

// A KeyUpdate: every TLS 1.3 client takes one in its stride, and servers seldom have cause to send one.
void OpenSslEngine::ask_to_leave(Buffer& output) noexcept {
  if (failure_ || SSL_version(ssl_.get()) < TLS1_3_VERSION) return;
  const NoPark guard("OpenSSL");
  wire_.lend(nullptr, output);
  if (SSL_key_update(ssl_.get(), SSL_KEY_UPDATE_NOT_REQUESTED) != 1 || SSL_do_handshake(ssl_.get()) != 1)
    ERR_clear_error();
  RecordBuffers::free(*ssl_);
}

std::error_code OpenSslEngine::fail() noexcept {
  failure_ = explain_failure(*ssl_, signs).code();
  return failure_;
}

}  // namespace mt::detail
