#pragma once

#include <micro_thread/net/stream.h>
#include <micro_thread/redis/client_options.h>

namespace mt::detail::redis {

/// A new connection's AUTH and SELECT, or if it needs neither, a PING. No error has the password in it.
[[nodiscard]] Result<void> log_in(Stream& stream, const mt::redis::ClientOptions& options);

}  // namespace mt::detail::redis
