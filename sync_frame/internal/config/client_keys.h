#pragma once

#include <sync_frame/detail/client_kind.h>
#include <sync_frame/internal/config/config.h>

namespace mt::detail::frame {

/// Adds the section `[backends.NAME]`, with the call policy's keys and the client's own. Throws
/// `std::invalid_argument`.
void add_client_keys(Schema& schema, const std::string& name, ClientKind kind, std::any defaults);

/// `defaults`, with what that section sets.
[[nodiscard]] std::any client_options(const Config& config, const std::string& name, ClientKind kind,
                                      std::any defaults);

}  // namespace mt::detail::frame
