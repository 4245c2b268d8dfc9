#pragma once

#include <micro_thread/sync/detail/offload_job.h>

namespace mt::detail {

/// The threads that look names up. They are apart from `offload`'s, so that neither starves the other.
[[nodiscard]] OffloadPool& resolver_pool();

}  // namespace mt::detail
