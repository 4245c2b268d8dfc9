#pragma once

#include <micro_thread/base/result.h>

namespace mt::redis {

/// Why a command failed. The server's own words are in `Error::peer_message()`.
enum class Code : std::uint8_t {
  error = 1,         ///< An error reply that has no code of its own below.
  wrong_type,        ///< WRONGTYPE
  no_auth,           ///< NOAUTH or WRONGPASS
  no_permission,     ///< NOPERM or DENIED
  no_script,         ///< NOSCRIPT
  read_only,         ///< READONLY
  loading,           ///< LOADING
  busy,              ///< BUSY
  master_down,       ///< MASTERDOWN
  out_of_memory,     ///< OOM
  aborted,           ///< EXECABORT
  moved,             ///< MOVED
  ask,               ///< ASK
  try_again,         ///< TRYAGAIN
  cross_slot,        ///< CROSSSLOT
  cluster_down,      ///< CLUSTERDOWN
  conflict,          ///< A watched key has changed, so the transaction did not run.
  nil,               ///< The reply is nil, and the type that was asked for has no place for that.
  unexpected_reply,  ///< The reply does not fit the type that was asked for.
};

/// The category of `redis::Code`.
const std::error_category& error_category() noexcept;

/// Lets a Code convert to a `std::error_code`.
inline std::error_code make_error_code(Code code) noexcept {
  return {static_cast<int>(code), error_category()};
}

}  // namespace mt::redis

template <>
struct std::is_error_code_enum<mt::redis::Code> : std::true_type {};
