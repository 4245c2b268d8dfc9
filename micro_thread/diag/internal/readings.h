#pragma once

#include <micro_thread/diag/metrics.h>

namespace mt::detail {

/// Adds those of the library's own parts. It blocks, so call it on a plain thread.
void read_built_in_metrics(std::vector<Metric>& into, Duration patience);

}  // namespace mt::detail
