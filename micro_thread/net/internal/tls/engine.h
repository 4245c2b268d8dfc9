#pragma once

// What libmt-tls implements, so that this library needs no OpenSSL.

#include <micro_thread/base/buffer.h>
#include <micro_thread/net/stream.h>
#include <micro_thread/net/tls_info.h>

#include <array>

namespace mt::detail {

/// One connection's cryptography. It does no I/O and never parks: it takes ciphertext from the front of
/// `input`, and appends ciphertext to `output`.
class TlsEngine {
 public:
  static constexpr std::size_t largest_plaintext = std::size_t{16} * 1024;  ///< Of one record.

  TlsEngine() = default;
  TlsEngine(const TlsEngine&) = delete;
  TlsEngine& operator=(const TlsEngine&) = delete;
  virtual ~TlsEngine() = default;

  /// Whether `shake_hands` or `decrypt` can do nothing until more than `input` has come.
  [[nodiscard]] virtual bool is_starved(std::string_view input) const noexcept = 0;
  /// Goes as far as the input allows. True once it is done, and `info` is set.
  [[nodiscard]] virtual Result<bool> shake_hands(std::string_view& input, Buffer& output) = 0;

  /// Returns how much of `room` it filled, and sets `end` if nothing can follow that. `input` may lie in
  /// `room`, if it was starved before. With no room, it only deals with the records that come before any
  /// data.
  [[nodiscard]] virtual std::size_t decrypt(std::string_view& input, std::span<char> room, Buffer& output,
                                            std::error_code& end) noexcept = 0;
  /// Makes one record.
  [[nodiscard]] virtual std::error_code encrypt(std::string_view plaintext, Buffer& output) noexcept = 0;
  /// Makes a close_notify.
  virtual void close(Buffer& output) noexcept = 0;
  /// Makes a message that any peer accepts, and that sets `was_asked_to_leave` in one of ours.
  virtual void ask_to_leave(Buffer& output) noexcept = 0;
  /// The bytes in buffers of its own.
  [[nodiscard]] virtual std::size_t memory() const noexcept = 0;

  std::shared_ptr<const TlsInfo> info;
  bool last_flight_can_wait = false;  ///< The handshake's last output is only a session ticket.
  bool was_asked_to_leave = false;
  /// A TLS 1.3 server has asked for our certificate, and no session ticket has shown yet that it is content.
  bool awaits_verdict = false;
};

/// What a TlsConnector points to.
class TlsClientContext {
 public:
  TlsClientContext() = default;
  TlsClientContext(const TlsClientContext&) = delete;
  TlsClientContext& operator=(const TlsClientContext&) = delete;
  virtual ~TlsClientContext() = default;

  /// Offers the application protocols `alpn`, unless it was made with a list of its own. That loses its h2
  /// if `alpn` has others and not that.
  [[nodiscard]] virtual Result<void> handshake(Stream& stream, std::string_view host, Deadline deadline,
                                               const std::vector<std::string>& alpn) const = 0;

  std::array<unsigned char, 32> fingerprint{};  ///< A digest of all that it was made from.
};

}  // namespace mt::detail
