#include <micro_thread/base/detail/cgroup.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>

namespace mt::detail {
namespace {

/// Gives one group's own limit. The kernel writes "max" or -1 for none.
using ReadLimit = std::size_t (*)(const std::filesystem::path& group, bool is_version_2);

std::size_t lowest_limit(const std::filesystem::path& root, const std::string& controller, ReadLimit read) {
  std::size_t lowest = SIZE_MAX;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && (',' + controllers + ',').find(',' + controller + ',') == std::string::npos)
      continue;
    // A mount of several controllers has a link for each.
    const std::filesystem::path mount = root / "sys/fs/cgroup" / (is_version_2 ? "" : controller);
    // In a container the mount may begin below the path's root, so that only the path's start exists.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      lowest = std::min(lowest, read(mount / group, is_version_2));
      if (group.empty()) break;
    }
  }
  return lowest;
}

std::size_t read_memory_limit(const std::filesystem::path& group, bool is_version_2) {
  std::size_t bytes = 0;
  return std::ifstream(group / (is_version_2 ? "memory.max" : "memory.limit_in_bytes")) >> bytes ? bytes
                                                                                                 : SIZE_MAX;
}

std::size_t read_cpu_limit(const std::filesystem::path& group, bool is_version_2) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (is_version_2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<std::size_t>(((quota - 1) / period) + 1) : SIZE_MAX;
}

}  // namespace

std::size_t cgroup_memory_limit(const std::string& root) {
  return lowest_limit(root, "memory", read_memory_limit);
}

std::size_t cgroup_cpu_limit(const std::string& root) { return lowest_limit(root, "cpu", read_cpu_limit); }

}  // namespace mt::detail
