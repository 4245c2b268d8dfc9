#pragma once

#include <common/measure.h>

namespace bench {

/// Microseconds of wall time for a `call()`, made one at a time.
double round_trip(const Work& work, auto call) {
  require(work.width == 1, "WIDTH must be 1");
  return measure<Microseconds>(wall_time, work, [&](std::size_t iterations) {
    for (std::size_t turn = 0; turn < iterations; ++turn) call();
  });
}

}  // namespace bench
