#pragma once

#include <fstream>
#include <stdexcept>
#include <string>

namespace bench {

/// The number after `field` in a file like /proc/meminfo.
inline std::size_t kib_in(const std::string& path, const std::string& field) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(field)) return std::stoul(line.substr(field.size()));
  }
  throw std::runtime_error(path + " has no " + field);
}

/// This process's resident memory and page tables.
inline std::size_t footprint_kib() {
  return kib_in("/proc/self/status", "VmRSS:") + kib_in("/proc/self/status", "VmPTE:");
}

}  // namespace bench
