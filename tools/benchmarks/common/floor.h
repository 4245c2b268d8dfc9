#pragma once

#include <common/program.h>

namespace bench {

/// The work of `measure_fan_out_calls` as a hand-written loop, with no micro-threads, timers or pool.
double tcp_floor(const Work& work);
double udp_floor(const Work& work);

}  // namespace bench
