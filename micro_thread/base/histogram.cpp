#include <micro_thread/base/histogram.h>

#include <bit>
#include <cmath>
#include <numeric>

namespace mt {
namespace {

constexpr std::uint64_t resolution = Histogram::resolution;

constexpr std::size_t bucket_of(Duration value) noexcept {
  const auto ticks = static_cast<std::uint64_t>(value.count());
  const auto shift = static_cast<std::uint64_t>(std::bit_width(ticks / (2 * resolution)));
  return (shift * resolution) + (ticks >> shift);
}

constexpr Duration top_of(std::size_t bucket) noexcept {
  const std::uint64_t shift = std::max<std::uint64_t>(bucket / resolution, 1) - 1;
  return Duration(((bucket - (shift * resolution) + 1) << shift) - 1);
}

}  // namespace

void Histogram::record(Duration value) {
  value = std::max(value, Duration::zero());
  const std::size_t bucket = bucket_of(value);
  if (bucket >= buckets_.size()) buckets_.resize((bucket / resolution + 1) * resolution);
  ++buckets_[bucket];
  ++count_;
  sum_ += static_cast<double>(value.count());
  min_ = std::min(min_, value);
  max_ = std::max(max_, value);
}

void Histogram::merge(const Histogram& other) {
  buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
  for (std::size_t bucket = 0; bucket < other.buckets_.size(); ++bucket)
    buckets_[bucket] += other.buckets_[bucket];
  count_ += other.count_;
  sum_ += other.sum_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

Duration Histogram::mean() const noexcept {
  if (count_ == 0) return {};
  const double mean = sum_ / static_cast<double>(count_);
  return mean < static_cast<double>(max_.count()) ? Duration(std::llround(mean)) : max_;
}

std::uint64_t Histogram::count_up_to(Duration bound) const noexcept {
  const std::size_t end = bound < Duration::zero() ? 0 : std::min(bucket_of(bound) + 1, buckets_.size());
  return std::reduce(buckets_.begin(), buckets_.begin() + static_cast<std::ptrdiff_t>(end));
}

Duration Histogram::percentile(double percent) const noexcept {
  const double rank = std::max(1.0, std::ceil(percent * static_cast<double>(count_) / 100));
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    seen += buckets_[bucket];
    if (static_cast<double>(seen) >= rank) return std::min(top_of(bucket), max_);
  }
  return max_;
}

}  // namespace mt
