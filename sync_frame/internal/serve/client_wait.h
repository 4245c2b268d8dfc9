#pragma once

#include <micro_thread/base/function_ref.h>
#include <sync_frame/internal/serve/exchange.h>

namespace mt::detail::frame {

/// Runs `wait`, in which a handler that started at its request's head waits for the rest. Meanwhile the
/// request is no load, and afterwards it is admitted again; if it is shed, this fails with `Errc::full`. Its
/// deadline counts from its last byte, as that of any other does, unless its client has set it.
[[nodiscard]] Result<void> wait_for_rest_of_request(Exchange& exchange, FunctionRef<Result<void>()> wait);

}  // namespace mt::detail::frame
