#include <micro_thread/diag/metrics.h>

#include <micro_thread/base/internal/per_process.h>
#include <micro_thread/diag/internal/readings.h>
#include <micro_thread/diag/internal/survey.h>

namespace mt {

using namespace detail;

struct detail::Series {
  std::atomic<double> value{0};
  /// A counter has only the first.
  std::array<std::atomic<std::uint64_t>, Buckets::bounds.size() + 1> counts{};
};

namespace {

constexpr std::size_t most_series = 10'000;

struct Family {
  Metric::Kind kind;
  std::string help;
  std::map<Labels, Series> series{};
};

struct Families {
  std::map<std::string, Family> by_name;
  std::size_t series = 0;
};

bool is_name(std::string_view text) noexcept {
  constexpr std::string_view digits = "0123456789";
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  return text.find_first_not_of(digits) == 0 && text.find_first_not_of(allowed) == std::string_view::npos &&
         !text.starts_with("__");
}

Series* find_series(Metric::Kind kind, std::string name, std::string help, Labels labels) {
  const Error bad(std::errc::invalid_argument, "make the metric", name);
  const auto is_label = [](const auto& label) { return is_name(label.first) && label.first != "le"; };
  if (!is_name(name) || !std::ranges::all_of(labels, is_label))
    throw BadResult(
        bad.with_reason("a name has letters, digits and _, starts with no digit or __, and is not le"));
  const PerProcess<Families> all;
  auto family = all->by_name.find(name);
  if (family != all->by_name.end()) {
    if (family->second.kind != kind) throw BadResult(bad.with_reason("one of another kind has that name"));
    if (const auto known = family->second.series.find(labels); known != family->second.series.end())
      return &known->second;
  }
  if (all->series == most_series)
    throw BadResult(Error(Errc::full, "make the metric", name).with_limit(most_series));
  ++all->series;
  family = all->by_name.try_emplace(std::move(name), Family{kind, std::move(help)}).first;
  return &family->second.series[std::move(labels)];
}

void read_own_metrics(std::vector<Metric>& into) {
  const PerProcess<Families> all;
  for (const auto& [name, family] : all->by_name) {
    for (const auto& [labels, series] : family.series) {
      Metric& metric = into.emplace_back(Metric{family.kind, name, family.help, labels, series.value});
      if (family.kind == Metric::Kind::counter) metric.value = static_cast<double>(series.counts[0]);
      if (family.kind == Metric::Kind::latency)
        metric.buckets.assign(series.counts.begin(), series.counts.end());
    }
  }
}

}  // namespace

Counter::Counter(std::string name, std::string help, Labels labels)
    : series_(find_series(Metric::Kind::counter, std::move(name), std::move(help), std::move(labels))) {}

Gauge::Gauge(std::string name, std::string help, Labels labels)
    : series_(find_series(Metric::Kind::gauge, std::move(name), std::move(help), std::move(labels))) {}

Latency::Latency(std::string name, std::string help, Labels labels)
    : series_(find_series(Metric::Kind::latency, std::move(name), std::move(help), std::move(labels))) {}

void Counter::add(std::uint64_t amount) const noexcept {
  series_->counts[0].fetch_add(amount, std::memory_order_relaxed);
}
void Gauge::set(double value) const noexcept { series_->value.store(value, std::memory_order_relaxed); }
void Gauge::add(double change) const noexcept { series_->value.fetch_add(change, std::memory_order_relaxed); }

void Latency::record(Duration value) const noexcept {
  value = std::max(value, Duration::zero());
  series_->counts[Buckets::index_of(value)].fetch_add(1, std::memory_order_relaxed);
  series_->value.fetch_add(std::chrono::duration<double>(value).count(), std::memory_order_relaxed);
}

Result<std::vector<Metric>> read_metrics(Duration patience) {
  std::vector<Metric> metrics;
  const Result<void> ran = run_apart("read the metrics", [&] {
    read_built_in_metrics(metrics, patience);
    read_own_metrics(metrics);
  });
  if (!ran) return ran.error();
  return metrics;
}

}  // namespace mt
