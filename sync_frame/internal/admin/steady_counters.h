#pragma once

#include <micro_thread/diag/metrics.h>

namespace mt::detail::frame {

/// Keeps counters and histograms from going down between scrapes, as they would when a worker process is
/// replaced, or a client is.
class SteadyCounters {
 public:
  /// `readings` are one process's. `life` changes when another takes its place, and starts from zero.
  [[nodiscard]] std::vector<Metric> steady(const std::vector<Metric>& readings, std::uint64_t life);

 private:
  struct Record {
    Metric read;
    Metric shown;
    std::uint64_t life = 0;
    TimePoint seen;
  };

  std::map<std::pair<std::string, Labels>, Record> records_;
};

}  // namespace mt::detail::frame
