#pragma once

#include <micro_thread/sync/event.h>
#include <micro_thread/sync/task_set.h>
#include <micro_thread/trace/internal/collector.h>

namespace mt::detail::trace {

/// Empties the SpanQueue into the collector, from a micro-thread on the scheduler that makes it.
class Sender {
 public:
  /// It borrows the settings. Throws BadResult.
  explicit Sender(const Settings& settings);

  /// Sends what is left, if that is quick.
  void finish();

 private:
  void run();
  /// False if there was none, or it was lost.
  bool send_next_batch();
  [[nodiscard]] bool deliver(const std::string& spans);

  const Settings& settings_;
  Collector collector_;
  Event stopping_;
  std::optional<TimePoint> sending_since_;
  std::optional<TimePoint> failed_at_;  // If the latest try did.
  TaskSet task_;
};

}  // namespace mt::detail::trace
