#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

#include <map>
#include <string>
#include <vector>

namespace mt {
namespace detail {
struct Series;
}

/// Names and values. A value may be any text.
using Labels = std::map<std::string, std::string>;

// A program's own metrics. Each is a handle, which any thread may copy and use, on a series that lasts as
// long as the process: the same name and labels give the same series. Making one takes a lock, so keep it.
// That throws BadResult for a name that Prometheus does not allow or that another kind has, and past 10,000
// series. Names that start with `mt_` are the library's.

/// It only grows. By custom, its name ends in `_total`.
class Counter {
 public:
  Counter(std::string name, std::string help, Labels labels = {});
  void add(std::uint64_t amount = 1) const noexcept;

 private:
  detail::Series* series_;
};

class Gauge {
 public:
  Gauge(std::string name, std::string help, Labels labels = {});
  void set(double value) const noexcept;
  void add(double change) const noexcept;

 private:
  detail::Series* series_;
};

// A histogram's `buckets` are their upper bounds: at most 100, each larger than the one before. One more
// takes what is past the last. All series of one name must have the same.

/// A histogram of durations. By custom, its name ends in `_seconds`.
class Latency {
 public:
  /// With buckets from 10 µs to 10 s.
  Latency(std::string name, std::string help, Labels labels = {});
  Latency(std::string name, std::string help, Labels labels, const std::vector<Duration>& buckets);
  void record(Duration value) const noexcept;

 private:
  detail::Series* series_;
};

/// A histogram of any other amount, such as a size.
class Distribution {
 public:
  Distribution(std::string name, std::string help, Labels labels, std::vector<double> buckets);
  /// An amount that is negative or not finite counts as zero, so that the sum only grows.
  void record(double amount) const noexcept;

 private:
  detail::Series* series_;
};

/// A reading of one series.
struct Metric {
  enum class Kind : std::uint8_t { counter, gauge, latency, distribution };

  Kind kind = Kind::gauge;
  std::string name{};
  std::string help{};
  Labels labels{};
  double value = 0;                      ///< A histogram's is the sum; for a latency, in seconds.
  std::vector<std::uint64_t> buckets{};  ///< A histogram's counts, not cumulative.
  std::vector<double> bounds{};          ///< Of those buckets. Empty for a latency that has the usual ones.
};

/// The program's own, and those of this process's schedulers, pools, Backends, named mailboxes and named
/// services. A scheduler that is silent for `patience` goes without most of its own. It parks a micro-thread,
/// whatever its deadline, or blocks a plain thread.
[[nodiscard]] Result<std::vector<Metric>> read_metrics(Duration patience = std::chrono::seconds(1));

/// Prometheus's text format. Readings with the same name and labels are added up.
[[nodiscard]] std::string to_prometheus(const std::vector<Metric>& metrics);

namespace detail {

/// One reading for each name and labels, in their order: the sum of those that there were.
[[nodiscard]] std::vector<Metric> add_up(const std::vector<Metric>& metrics);
/// The program's own series that have recorded something.
[[nodiscard]] std::vector<Metric> read_used_series();
/// For a forked child whose parent reports those: sets them to zero, and hides each until it is used here.
void disown_used_series();

}  // namespace detail

}  // namespace mt
