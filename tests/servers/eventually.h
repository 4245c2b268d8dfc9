#pragma once

#include <micro_thread/base/function_ref.h>
#include <micro_thread/sched/current.h>

namespace servers {

/// How long a test waits for what should take milliseconds.
constexpr std::chrono::seconds patience(30);

/// Parks until `holds`, for what another process brings about and nothing signals. False if patience runs
/// out.
[[nodiscard]] inline bool eventually(mt::FunctionRef<bool()> holds) {
  const mt::DeadlineScope limit(patience);
  while (!holds()) {
    if (!mt::sleep(std::chrono::milliseconds(2))) return false;
  }
  return true;
}

}  // namespace servers
