#pragma once

// The lowest limits on the process's cgroup and on those above it, in version 1 or 2. `root` is where `proc`
// and `sys` are.

#include <cstddef>
#include <string>

namespace mt::detail {

/// In bytes; SIZE_MAX if there is none.
[[nodiscard]] std::size_t cgroup_memory_limit(const std::string& root = "/");

/// In CPUs, rounded up; SIZE_MAX if there is none.
[[nodiscard]] std::size_t cgroup_cpu_limit(const std::string& root = "/");

}  // namespace mt::detail
