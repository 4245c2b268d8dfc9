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

/// A histogram with buckets from 10 µs to 10 s. By custom, its name ends in `_seconds`.
class Latency {
 public:
  Latency(std::string name, std::string help, Labels labels = {});
  void record(Duration value) const noexcept;

 private:
  detail::Series* series_;
};

/// A reading of one series.
struct Metric {
  enum class Kind : std::uint8_t { counter, gauge, latency };

  Kind kind = Kind::gauge;
  std::string name{};
  std::string help{};
  Labels labels{};
  double value = 0;                      ///< A latency's is the sum, in seconds.
  std::vector<std::uint64_t> buckets{};  ///< A latency's counts, not cumulative.
};

/// The program's own, and those of this process's schedulers, pools, Backends, named mailboxes and named
/// services. A scheduler that is silent for `patience` goes without most of its own. It parks a micro-thread,
/// whatever its deadline, or blocks a plain thread.
[[nodiscard]] Result<std::vector<Metric>> read_metrics(Duration patience = std::chrono::seconds(1));

/// Prometheus's text format. Readings with the same name and labels are added up.
[[nodiscard]] std::string to_prometheus(const std::vector<Metric>& metrics);

}  // namespace mt
