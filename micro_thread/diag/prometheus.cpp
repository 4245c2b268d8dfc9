#include <fmt/ranges.h>
#include <micro_thread/base/detail/buckets.h>
#include <micro_thread/diag/internal/text.h>
#include <micro_thread/diag/metrics.h>

#include <cmath>

namespace mt {
namespace {

using detail::Buckets;

/// `quotes` is for a label's value.
std::string escaped(std::string_view text, bool quotes) {
  std::string out;
  for (const char letter : text) {
    if (letter == '\\' || letter == '\n' || (quotes && letter == '"')) out += '\\';
    out += letter == '\n' ? 'n' : letter;
  }
  return out;
}

std::string number(double value) {
  if (std::isnan(value)) return "NaN";
  return std::isinf(value) ? (value > 0 ? "+Inf" : "-Inf") : fmt::to_string(value);
}

void add_sample(std::string& text, std::string_view name, const Labels& labels, std::string_view value) {
  std::vector<std::string> pairs;
  for (const auto& [label, its_value] : labels)
    pairs.push_back(fmt::format("{}=\"{}\"", label, escaped(its_value, true)));
  text += pairs.empty() ? fmt::format("{} {}\n", name, value)
                        : fmt::format("{}{{{}}} {}\n", name, fmt::join(pairs, ","), value);
}

void add_histogram(std::string& text, const Metric& metric) {
  const Labels& labels = metric.labels;
  std::vector<double> bounds = metric.bounds;
  for (std::size_t index = 0; metric.bounds.empty() && index < Buckets::bounds.size(); ++index)
    bounds.push_back(static_cast<double>(Buckets::bounds[index]) / 1e9);
  Labels bounded = labels;
  std::uint64_t count = 0;
  for (std::size_t index = 0; index <= bounds.size(); ++index) {
    if (index < metric.buckets.size()) count += metric.buckets[index];
    bounded["le"] = index < bounds.size() ? number(bounds[index]) : "+Inf";
    add_sample(text, metric.name + "_bucket", bounded, fmt::to_string(count));
  }
  add_sample(text, metric.name + "_sum", labels, number(metric.value));
  add_sample(text, metric.name + "_count", labels, fmt::to_string(count));
}

}  // namespace

std::vector<Metric> detail::add_up(const std::vector<Metric>& metrics) {
  std::map<std::pair<std::string_view, Labels>, Metric> sums;
  for (const Metric& metric : metrics) {
    Labels labels = metric.labels;
    for (auto& label : labels) label.second = valid_utf8(label.second);
    const auto [place, is_new] = sums.try_emplace({metric.name, std::move(labels)}, metric);
    if (is_new) continue;
    Metric& sum = place->second;
    sum.value += metric.value;
    sum.buckets.resize(std::max(sum.buckets.size(), metric.buckets.size()));
    std::ranges::transform(metric.buckets, sum.buckets, sum.buckets.begin(), std::plus());
  }
  std::vector<Metric> all;
  all.reserve(sums.size());
  for (auto& [key, sum] : sums) all.emplace_back(std::move(sum)).labels = key.second;
  return all;
}

std::string to_prometheus(const std::vector<Metric>& metrics) {
  constexpr std::array types{"counter", "gauge", "histogram", "histogram"};
  const std::vector<Metric> sums = detail::add_up(metrics);
  std::string text;
  const Metric* first = nullptr;  // Of its name.
  for (const Metric& metric : sums) {
    if (first == nullptr || first->name != metric.name) {
      first = &metric;
      text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", metric.name,
                          escaped(detail::valid_utf8(metric.help), false),
                          types.at(static_cast<std::size_t>(metric.kind)));
    }
    if (first->kind >= Metric::Kind::latency) {
      add_histogram(text, metric);
    } else {
      add_sample(text, metric.name, metric.labels, number(metric.value));
    }
  }
  return text;
}

}  // namespace mt
