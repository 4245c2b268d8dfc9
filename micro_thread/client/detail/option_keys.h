#pragma once

// How a client of any protocol tells the server frame what its `[backends.NAME]` section has. So the frame
// need not link the client's library, nor that the frame.

#include <micro_thread/client/backend_options.h>

#include <span>
#include <variant>

namespace mt::detail {

struct OptionKey {
  /// The file gives each as "Name: value", and no value is ever shown.
  using Pairs = std::vector<std::pair<std::string, std::string>>;
  enum class Kind : std::uint8_t {
    plain,
    size,               ///< It may have a unit, such as MiB.
    secret,             ///< It is never shown.
    url,                ///< Its user and password are never shown.
    address_url,        ///< The same, and it can stand in for `addresses`.
    connection_string,  ///< The same, but it may also be KEYWORD=VALUE pairs.
    shared_count,  ///< The file gives it for the whole server, and each worker gets its share, or at least 1.
  };

  const char* name;
  std::variant<bool*, std::size_t*, Duration*, std::string*, Pairs*, std::uint8_t*> option;
  const char* help;
  Kind kind = Kind::plain;
  /// For a `std::uint8_t`, which is an enum's: the names of its values, in order.
  std::span<const char* const> choices{};
};

/// Pointers into one client's options.
struct OptionKeys {
  BackendOptions* policy;
  std::vector<OptionKey> own;
};

/// Each client's library defines it for its options.
template <class Options>
[[nodiscard]] OptionKeys option_keys(Options& options);

}  // namespace mt::detail
