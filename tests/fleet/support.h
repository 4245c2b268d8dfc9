#pragma once

#include <map>

#include "../operations/admin_client.h"

namespace servers {

using Variables = std::map<std::string, std::string>;

/// For ChildProcess's `prepare`.
inline std::function<bool()> with(Variables variables) {
  return [variables = std::move(variables)] {
    return std::ranges::all_of(variables, [](const auto& one) {
      return ::setenv(one.first.c_str(), one.second.c_str(), 1) == 0;  // NOLINT(concurrency-mt-unsafe)
    });
  };
}

inline constexpr const char* one_worker =
    "workers = 1\nadmin = \"127.0.0.1:0\"\ntimeouts.request = \"100s\"\n";

/// The sum of the samples whose name and labels begin so.
inline double scrape(const Deployment& server, std::string_view start) {
  std::istringstream lines(fetch(server, "/metrics").body);
  double sum = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(start)) sum += std::stod(line.substr(line.rfind(' ')));
  }
  return sum;
}

}  // namespace servers
