#pragma once

#include <load/worker.h>

namespace load {

/// Runs `plan` on threads of its own, until it is done or `stop` is set. The calling micro-thread parks, and
/// calls `progress` once a second. If a thread throws, it sets `stop`, and this rethrows.
[[nodiscard]] Tally run(const Plan& plan, mt::Event& stop, Progress progress);

}  // namespace load
