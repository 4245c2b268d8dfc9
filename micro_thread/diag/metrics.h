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

/// A metric's labels: names and values. A value may be any text.
using Labels = std::map<std::string, std::string>;

/// A count that only grows. By custom, its name ends in `_total`.
///
/// Like the other metrics, it is a handle on a series that lasts as long as the process. Any thread may copy
/// and use it, and the same name and labels give the same series. Making one takes a lock, so keep it. The
/// constructor throws BadResult for a name that Prometheus does not allow or that another kind of metric has,
/// and past 10,000 series. Names that start with `mt_` are the library's.
class Counter {
 public:
  Counter(std::string name, std::string help, Labels labels = {});
  /// Increases it.
  void add(std::uint64_t amount = 1) const noexcept;

 private:
  detail::Series* series_;
};

/// A value that may go up and down. See Counter for the rules of all metrics.
class Gauge {
 public:
  Gauge(std::string name, std::string help, Labels labels = {});
  /// Replaces the value.
  void set(double value) const noexcept;
  /// Changes the value.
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
  /// Adds one observation.
  void record(Duration value) const noexcept;

 private:
  detail::Series* series_;
};

/// A histogram of any other amount, such as a size.
class Distribution {
 public:
  Distribution(std::string name, std::string help, Labels labels, std::vector<double> buckets);
  /// Adds one observation. An amount that is negative or not finite counts as zero, so that the sum only
  /// grows.
  void record(double amount) const noexcept;

 private:
  detail::Series* series_;
};

/// A reading of one series.
struct Metric {
  /// Which class records it.
  enum class Kind : std::uint8_t {
    counter,       ///< A Counter.
    gauge,         ///< A Gauge.
    latency,       ///< A Latency.
    distribution,  ///< A Distribution.
  };

  Kind kind = Kind::gauge;               ///< Its kind.
  std::string name{};                    ///< Its name.
  std::string help{};                    ///< Its description.
  Labels labels{};                       ///< Its labels.
  double value = 0;                      ///< A histogram's is the sum; for a latency, in seconds.
  std::vector<std::uint64_t> buckets{};  ///< A histogram's counts, not cumulative.
  std::vector<double> bounds{};          ///< Of those buckets. Empty for a latency that has the usual ones.
};

/// Reads the program's own metrics, and those of this process's schedulers, pools, clients, named mailboxes
/// and named services. If a scheduler does not answer within `patience`, most of its metrics are left out. It
/// parks a micro-thread, whatever its deadline, or blocks a plain thread.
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
