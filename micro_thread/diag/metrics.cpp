#include <micro_thread/diag/metrics.h>

#include <micro_thread/base/internal/per_process.h>
#include <micro_thread/diag/internal/readings.h>
#include <micro_thread/diag/internal/survey.h>

#include <cmath>

namespace mt {

using namespace detail;

struct detail::Series {
  explicit Series(const std::vector<double>& its_bounds, std::size_t buckets)
      : bounds(its_bounds), counts(buckets) {}

  [[nodiscard]] bool is_used() const noexcept {
    return value != 0 || std::ranges::any_of(counts, [](const auto& count) { return count != 0; });
  }
  void record(std::size_t bucket, double amount) noexcept {
    counts[bucket].fetch_add(1, std::memory_order_relaxed);
    value.fetch_add(amount, std::memory_order_relaxed);
  }
  [[nodiscard]] std::size_t bucket_of(double amount) const noexcept {
    return static_cast<std::size_t>(std::ranges::lower_bound(bounds, amount) - bounds.begin());
  }

  const std::vector<double>& bounds;
  std::atomic<double> value{0};
  std::vector<std::atomic<std::uint64_t>> counts;  ///< A counter has one.
  bool is_hidden = false;
};

namespace {

constexpr std::size_t most_series = 10'000;
constexpr std::size_t most_buckets = 100;

struct Family {
  Metric::Kind kind;
  std::string help;
  std::vector<double> bounds;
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

double in_seconds(Duration span) noexcept { return std::chrono::duration<double>(span).count(); }

std::vector<double> checked_bounds(const std::string& name, std::vector<double> bounds) {
  const bool is_in_order = std::ranges::adjacent_find(bounds, std::greater_equal()) == bounds.end() &&
                           std::ranges::all_of(bounds, [](double bound) { return std::isfinite(bound); });
  if (is_in_order && !bounds.empty() && bounds.size() <= most_buckets) return bounds;
  throw BadResult(Error(std::errc::invalid_argument, "make the metric", name)
                      .with_reason("it takes 1 to 100 finite bounds, each larger than the one before"));
}

std::vector<double> in_seconds(const std::vector<Duration>& spans) {
  std::vector<double> all(spans.size());
  std::ranges::transform(spans, all.begin(), [](Duration span) { return in_seconds(span); });
  return all;
}

Series* find_series(Metric::Kind kind, std::string name, std::string help, Labels labels,
                    std::optional<std::vector<double>> chosen = {}) {
  std::vector<double> bounds = chosen ? checked_bounds(name, std::move(*chosen)) : std::vector<double>();
  const std::size_t buckets =
      1 + (kind == Metric::Kind::latency && !chosen ? Buckets::bounds.size() : bounds.size());
  const Error bad(std::errc::invalid_argument, "make the metric", name);
  const auto is_label = [](const auto& label) { return is_name(label.first) && label.first != "le"; };
  if (!is_name(name) || !std::ranges::all_of(labels, is_label))
    throw BadResult(
        bad.with_reason("a name has letters, digits and _, starts with no digit or __, and is not le"));
  const PerProcess<Families> all;
  auto family = all->by_name.find(name);
  if (family != all->by_name.end()) {
    if (family->second.kind != kind) throw BadResult(bad.with_reason("one of another kind has that name"));
    if (family->second.bounds != bounds)
      throw BadResult(bad.with_reason("one with other buckets has that name"));
    if (const auto known = family->second.series.find(labels); known != family->second.series.end())
      return &known->second;
  }
  if (all->series == most_series)
    throw BadResult(Error(Errc::full, "make the metric", name).with_limit(most_series));
  ++all->series;
  family = all->by_name.try_emplace(std::move(name), Family{kind, std::move(help), std::move(bounds)}).first;
  return &family->second.series.try_emplace(std::move(labels), family->second.bounds, buckets).first->second;
}

void read_own_metrics(std::vector<Metric>& into, bool only_used = false) {
  const PerProcess<Families> all;
  for (auto& [name, family] : all->by_name) {
    for (auto& [labels, series] : family.series) {
      if ((only_used || series.is_hidden) && !series.is_used()) continue;
      series.is_hidden = false;
      Metric& metric = into.emplace_back(Metric{family.kind, name, family.help, labels, series.value});
      if (family.kind == Metric::Kind::counter) metric.value = static_cast<double>(series.counts[0]);
      if (series.counts.size() > 1) metric.buckets.assign(series.counts.begin(), series.counts.end());
      metric.bounds = family.bounds;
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

Latency::Latency(std::string name, std::string help, Labels labels, const std::vector<Duration>& buckets)
    : series_(find_series(Metric::Kind::latency, std::move(name), std::move(help), std::move(labels),
                          in_seconds(buckets))) {}

Distribution::Distribution(std::string name, std::string help, Labels labels, std::vector<double> buckets)
    : series_(find_series(Metric::Kind::distribution, std::move(name), std::move(help), std::move(labels),
                          std::move(buckets))) {}

void Counter::add(std::uint64_t amount) const noexcept {
  series_->counts[0].fetch_add(amount, std::memory_order_relaxed);
}
void Gauge::set(double value) const noexcept { series_->value.store(value, std::memory_order_relaxed); }
void Gauge::add(double change) const noexcept { series_->value.fetch_add(change, std::memory_order_relaxed); }

void Latency::record(Duration value) const noexcept {
  value = std::max(value, Duration::zero());
  const double seconds = in_seconds(value);
  series_->record(series_->bounds.empty() ? Buckets::index_of(value) : series_->bucket_of(seconds), seconds);
}

void Distribution::record(double amount) const noexcept {
  if (!std::isfinite(amount) || amount < 0) amount = 0;
  series_->record(series_->bucket_of(amount), amount);
}

std::vector<Metric> detail::read_used_series() {
  std::vector<Metric> metrics;
  read_own_metrics(metrics, true);
  return metrics;
}

void detail::disown_used_series() {
  const PerProcess<Families> all;
  for (auto& family : all->by_name) {
    for (auto& [labels, series] : family.second.series) {
      series.is_hidden = series.is_used();
      series.value = 0;
      for (auto& count : series.counts) count = 0;
    }
  }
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
