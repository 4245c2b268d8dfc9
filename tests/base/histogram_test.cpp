#include <micro_thread/base/histogram.h>
#include <rapidcheck.h>

#include "support/test.h"

TEST(Histogram, MergedHalvesAgreeWithASortedList) {
  using Sample = std::tuple<std::uint64_t, std::uint8_t, bool>;
  const auto samples = rc::gen::nonEmpty(
      rc::gen::container<std::vector<Sample>>(rc::gen::resize(100, rc::gen::arbitrary<Sample>())));
  EXPECT_TRUE(rc::check([&] {
    mt::Histogram histogram;
    mt::Histogram other;
    std::vector<std::int64_t> sorted;
    double sum = 0;
    for (const auto& [bits, shift, first] : *samples) {
      sorted.push_back(static_cast<std::int64_t>(bits >> (1 + (shift % 63))));
      sum += static_cast<double>(sorted.back());
      (first ? histogram : other).record(mt::Duration(sorted.back()));
    }
    histogram.merge(other);
    std::ranges::sort(sorted);
    RC_ASSERT(histogram.count() == sorted.size());
    RC_ASSERT(histogram.min().count() == sorted.front());
    RC_ASSERT(histogram.max().count() == sorted.back());
    const double mean = sum / static_cast<double>(sorted.size());
    RC_ASSERT(std::abs(static_cast<double>(histogram.mean().count()) - mean) <= 1 + (mean * 1e-9));
    for (const std::size_t percent : {1U, 25U, 50U, 90U, 99U, 100U}) {
      const std::int64_t exact = sorted[(((percent * sorted.size()) + 99) / 100) - 1];
      const std::int64_t excess = histogram.percentile(static_cast<double>(percent)).count() - exact;
      RC_ASSERT(excess >= 0);
      RC_ASSERT(excess <= exact / std::int64_t{mt::Histogram::resolution});
    }
  }));
}

TEST(Histogram, TakesTheExtremes) {
  mt::Histogram histogram;
  EXPECT_EQ(histogram.min(), 0s);
  EXPECT_EQ(histogram.percentile(50), 0s);
  histogram.record(-1s);
  histogram.record(mt::Duration::max());
  EXPECT_EQ(histogram.percentile(50), 0s);
  EXPECT_EQ(histogram.percentile(100), mt::Duration::max());
}
