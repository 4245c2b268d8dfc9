#pragma once

#include <micro_thread/base/result.h>
#include <micro_thread/http/json_limits.h>

namespace mt::detail::http {

/// Fails with `Errc::too_large` if `text`, taken as JSON, is past a limit.
[[nodiscard]] Result<void> check_json_limits(std::string_view text,
                                             const mt::http::JsonLimits& limits) noexcept;

}  // namespace mt::detail::http
