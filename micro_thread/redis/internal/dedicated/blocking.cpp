#include <micro_thread/redis/internal/dedicated/blocking.h>

namespace mt::detail::redis {

Outcomes run_blocking(Topology& /*topology*/, std::span<const Command> commands, Deadline /*deadline*/,
                      const CallOptions& /*options*/) {
  return Outcomes(commands.size(), Error(std::errc::not_supported, "call"));
}

}  // namespace mt::detail::redis
