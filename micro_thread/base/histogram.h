#pragma once

#include <micro_thread/base/deadline.h>

#include <cstdint>
#include <vector>

namespace mt {

/// Counts any number of durations in at most 60 KiB. Every figure of an empty one is zero.
class Histogram {
 public:
  /// Buckets between one power of two and the next.
  static constexpr std::uint64_t resolution = 128;

  /// Adds one duration. A negative one counts as zero.
  void record(Duration value);
  /// Adds everything that `other` has recorded.
  void merge(const Histogram& other);

  /// How many durations were recorded.
  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }
  /// The shortest.
  [[nodiscard]] Duration min() const noexcept { return count_ == 0 ? Duration::zero() : min_; }
  /// The longest.
  [[nodiscard]] Duration max() const noexcept { return max_; }
  /// The average.
  [[nodiscard]] Duration mean() const noexcept;
  /// The total, in seconds.
  [[nodiscard]] std::chrono::duration<double> sum() const noexcept {
    return std::chrono::duration<double, Duration::period>(sum_);
  }
  /// How many were at most `bound`. It may count those that are up to one part in `resolution` more.
  [[nodiscard]] std::uint64_t count_up_to(Duration bound) const noexcept;
  /// A percentile, such as 99.9, by nearest rank. It is never too low, and too high by at most one part in
  /// `resolution`.
  [[nodiscard]] Duration percentile(double percent) const noexcept;

 private:
  std::vector<std::uint64_t> buckets_;
  std::uint64_t count_ = 0;
  double sum_ = 0;
  Duration min_ = Duration::max();
  Duration max_{};
};

}  // namespace mt
