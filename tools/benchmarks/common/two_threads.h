#pragma once

#include <micro_thread/micro_thread.h>

namespace bench {

/// Runs each function on a pinned scheduler thread of its own, and returns the figure that `measured` gives.
/// `partner` is cancelled then, and must return when a wait fails.
double on_two_threads(auto measured, auto partner) {
  const auto threads = mt::SchedulerThreads::start({.count = 2, .pin = true}).value();
  return mt::run([&] {
    const auto other_side = mt::spawn([&] { return threads.run_on(1, partner); }).value();
    return threads.run_on(0, measured).value();
  });
}

}  // namespace bench
