#pragma once

#include <common/exchange.h>
#include <common/measure.h>

namespace bench {

/// Returns the CPU microseconds a `call()`, when parents each fan out 16 of them, over and over.
template <class Runtime, class Call>
double measure_fan_out_calls(const Work& work, Call call) {
  return Runtime::host([&] {
    Runtime parents(parent_count(work));
    return measure<Microseconds>(cpu_time, work, [&](std::size_t iterations) {
      parents.run_all([&](std::size_t /*parent*/) {
        Runtime children(calls_per_parent);
        for (std::size_t turn = 0; turn < iterations; ++turn)
          children.run_all([&](std::size_t /*child*/) { call(); });
      });
    });
  });
}

}  // namespace bench
