#pragma once

#include <micro_thread/service/host_options.h>

#include <array>
#include <vector>

namespace bench {

/// The first and the last CPU that the process may use: the same one twice if it has no other.
inline std::array<int, 2> two_cpus() {
  const std::vector<int> allowed = mt::available_cpus();
  return {allowed.front(), allowed.back()};
}

}  // namespace bench
