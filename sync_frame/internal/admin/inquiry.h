#pragma once

// What the admin listener asks of a process: its own, or a worker's.

#include <micro_thread/diag/metrics.h>
#include <micro_thread/diag/trace.h>
#include <micro_thread/diag/tree.h>

#include <nlohmann/json_fwd.hpp>

namespace mt::detail::frame {

enum class Inquiry : std::uint8_t {
  metrics,       ///< An array, for `metrics_from`.
  tree,          ///< What `describe_trees` gives: `{"text": ..., "schedulers": [...]}`.
  stacks,        ///< The same, with backtraces.
  start_trace,   ///< Null.
  finish_trace,  ///< A string.
};

/// Answers for the calling process.
class Respondent {
 public:
  explicit Respondent(std::size_t workers) noexcept : workers_(workers) {}

  /// Throws BadResult.
  [[nodiscard]] nlohmann::json answer(Inquiry inquiry);

 private:
  std::size_t workers_;
  std::optional<Trace> trace_;
};

[[nodiscard]] nlohmann::json describe_trees(const std::vector<SchedulerTree>& trees);
[[nodiscard]] std::vector<Metric> metrics_from(const nlohmann::json& answer);

}  // namespace mt::detail::frame
