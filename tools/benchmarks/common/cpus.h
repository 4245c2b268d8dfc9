#pragma once

#include <common/check.h>
#include <sched.h>

#include <array>
#include <vector>

namespace bench {

/// The first and the last CPU that the calling thread may use: the same one twice if it has no other.
inline std::array<int, 2> two_cpus() {
  cpu_set_t mask;
  checked(sched_getaffinity(0, sizeof mask, &mask), "sched_getaffinity");
  std::vector<int> allowed;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) allowed.push_back(static_cast<int>(cpu));
  }
  return {allowed.front(), allowed.back()};
}

}  // namespace bench
