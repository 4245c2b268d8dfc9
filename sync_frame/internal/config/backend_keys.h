#pragma once

#include <micro_thread/client/backend.h>
#include <sync_frame/internal/config/config.h>

namespace mt::detail::frame {

/// Adds the section `[backends.NAME]`, with a key for each option. Throws `std::invalid_argument`.
void add_backend_keys(Schema& schema, const std::string& name, const Codec& codec,
                      const BackendOptions& defaults);

/// `defaults`, with what that section sets.
[[nodiscard]] BackendOptions backend_options(const Config& config, const std::string& name,
                                             BackendOptions defaults);

}  // namespace mt::detail::frame
