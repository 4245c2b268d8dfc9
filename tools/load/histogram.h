#pragma once

#include <micro_thread/base/deadline.h>

#include <cstdint>
#include <vector>

namespace load {

/// Counts any number of durations in a fixed space. Every figure of an empty one is zero.
class Histogram {
 public:
  /// Buckets between one power of two and the next.
  static constexpr std::uint64_t resolution = 128;

  Histogram();

  /// A negative duration counts as zero.
  void record(mt::Duration value) noexcept;
  void merge(const Histogram& other) noexcept;

  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }
  [[nodiscard]] mt::Duration min() const noexcept { return count_ == 0 ? mt::Duration::zero() : min_; }
  [[nodiscard]] mt::Duration max() const noexcept { return max_; }
  [[nodiscard]] mt::Duration mean() const noexcept;
  /// By nearest rank. It is never too low, and too high by at most one part in `resolution`.
  [[nodiscard]] mt::Duration percentile(double percent) const noexcept;

 private:
  std::vector<std::uint64_t> buckets_;
  std::uint64_t count_ = 0;
  double sum_ = 0;
  mt::Duration min_ = mt::Duration::max();
  mt::Duration max_{};
};

}  // namespace load
