#pragma once

#include <micro_thread/base/error.h>

namespace mt::tls {

/// The failures of TLS. Test for one with `result.failed_with(Code::expired)`. Those about a certificate also
/// equal `std::errc::permission_denied`, and the others `protocol_error` unless their comment names another.
enum class Code : std::uint8_t {
  wrong_name = 1,        ///< The peer's certificate is for another host.
  expired,               ///< The peer's certificate, or one in its chain, has expired.
  not_yet_valid,         ///< The same, but its time has not begun.
  self_signed,           ///< The peer's certificate is signed by itself, and is not trusted.
  untrusted,             ///< Its chain leads to no trusted authority.
  bad_certificate,       ///< It failed another check, which the message names.
  no_certificate,        ///< The peer has shown none.
  certificate_required,  ///< The peer wants a certificate, and we have none.
  certificate_rejected,  ///< The peer does not accept ours.
  not_tls,               ///< The peer speaks something else.
  nothing_in_common,     ///< No version, cipher or application protocol suits both sides.
  protocol,              ///< A record is damaged or out of place, or the peer has reported a fault.
  cut_short,             ///< TCP closed with no close_notify, so data may be missing. `connection_reset`
  bad_file,              ///< A certificate, key or authority file cannot be used. `invalid_argument`
};

/// The category of `tls::Code`.
const std::error_category& error_category() noexcept;

/// Lets a Code convert to a `std::error_code`.
inline std::error_code make_error_code(Code code) noexcept {
  return {static_cast<int>(code), error_category()};
}

}  // namespace mt::tls

namespace mt::detail {

/// Whether either side refused the other's certificate, as it would again on another try.
[[nodiscard]] bool is_certificate_failure(const Error& error) noexcept;

}  // namespace mt::detail

template <>
struct std::is_error_code_enum<mt::tls::Code> : std::true_type {};
