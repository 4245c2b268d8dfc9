#pragma once

#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail::http2 {

/// How many of a scheduler's micro-threads run a ClientSession. As it stops, they wait for the others, but
/// not for each other.
struct ServingThreads final : Attachment {
  explicit ServingThreads(Scheduler& /*scheduler*/) noexcept {}

  std::size_t count = 0;
};

}  // namespace mt::detail::http2
