#pragma once

#include <micro_thread/base/deadline.h>

#include <string>
#include <unordered_map>

namespace mt::detail {

struct MicroThread;

/// Keeps, for a micro-thread and its joined children, the longest wait of each and who ended each join.
class BranchLog {
 public:
  struct Finding {
    Duration waited = Duration::min();
    std::string text;
  };

  struct Branch {
    Finding wait;  ///< The longest that was no join, such as `12.0 ms in recv 10.0.0.5:80`.
    Finding join;  ///< The child that ended the longest join, and what held that one up.
    TimePoint parked_at;
    std::string latest_child;
  };

  void on_park(const MicroThread& thread, TimePoint time);
  void on_wake(const MicroThread& thread, TimePoint time);
  void on_end(const MicroThread& thread);

  [[nodiscard]] const Branch& of(const MicroThread& thread) { return branches_[&thread]; }

 private:
  std::unordered_map<const MicroThread*, Branch> branches_;
};

}  // namespace mt::detail
