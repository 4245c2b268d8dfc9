#pragma once

#include <micro_thread/service/service_context.h>

#include <map>
#include <unordered_map>

namespace mt::detail {

/// One service's timers. Only its turns touch them.
class ServiceTimers {
 public:
  /// A `period` of zero fires once.
  TimerId add(TimePoint due, Duration period, ServiceContext::TimerCallback callback);
  void cancel(TimerId id) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return due_.size(); }
  [[nodiscard]] TimePoint earliest() const noexcept {
    return timers_.empty() ? TimePoint::max() : timers_.begin()->first.first;
  }

  /// Calls the earliest timer. A periodic one is then set again, even if it throws.
  void fire_first(ServiceContext& context);

 private:
  struct Timer {
    Duration period;
    ServiceContext::TimerCallback callback;
  };

  std::map<std::pair<TimePoint, TimerId>, Timer> timers_;
  std::unordered_map<TimerId, TimePoint> due_;
  std::uint64_t last_id_ = 0;
};

}  // namespace mt::detail
