#include <sync_frame/internal/admin/steady_counters.h>

#include <algorithm>
#include <set>

namespace mt::detail::frame {
namespace {

/// Prometheus has forgotten a series that is gone this long.
constexpr Duration longest_absence = std::chrono::minutes(10);

template <class Number>
Number growth(Number before, Number after) noexcept {
  return after > before ? after - before : 0;
}

}  // namespace

std::vector<Metric> SteadyCounters::steady(const std::vector<Metric>& readings, std::uint64_t life) {
  const TimePoint time = now();
  std::vector<Metric> all = add_up(readings);
  // Schedulers may share a name. While one is stuck, their sum lacks its part, which is not lost.
  std::set<std::string> stuck;
  for (const Metric& metric : all) {
    if (metric.name == "mt_scheduler_stuck" && metric.value != 0) stuck.insert(metric.labels.at("scheduler"));
  }
  for (Metric& metric : all) {
    if (metric.kind == Metric::Kind::gauge) continue;
    auto& [read, shown, its_life, seen] = records_[{metric.name, metric.labels}];
    if (std::exchange(its_life, life) != life) read = {};
    read.buckets.resize(metric.buckets.size());
    shown.buckets.resize(metric.buckets.size());
    const auto scheduler = metric.labels.find("scheduler");
    if (metric.value < read.value && scheduler != metric.labels.end() && stuck.contains(scheduler->second)) {
      metric.value = read.value;
      metric.buckets = read.buckets;
    }
    // Exactly the reading, for as long as nothing has been lost.
    shown.value = shown.value == read.value ? std::max(shown.value, metric.value)
                                            : shown.value + growth(read.value, metric.value);
    for (std::size_t index = 0; index < metric.buckets.size(); ++index)
      shown.buckets[index] += growth(read.buckets[index], metric.buckets[index]);
    read.value = std::exchange(metric.value, shown.value);
    read.buckets = std::exchange(metric.buckets, shown.buckets);
    seen = time;
  }
  if (!readings.empty())
    std::erase_if(records_, [&](const auto& known) { return time - known.second.seen > longest_absence; });
  return all;
}

}  // namespace mt::detail::frame
