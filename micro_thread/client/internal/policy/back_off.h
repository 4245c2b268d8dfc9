#pragma once

#include <micro_thread/client/internal/policy/group_state.h>
#include <micro_thread/sched/current.h>

namespace mt::detail {

/// The pause between the dials of one replica. It doubles with each failure, and has jitter.
class BackOff {
 public:
  static constexpr Duration shortest = std::chrono::milliseconds(10);
  static constexpr Duration longest = std::chrono::seconds(1);

  void on_failure(Duration at_least = shortest) noexcept {
    length_ = std::clamp(2 * length_, at_least, longest);
    failed_at_ = now();
  }
  void reset() noexcept { length_ = {}; }
  [[nodiscard]] Duration length() const noexcept { return length_; }

  /// Sleeps for what remains of the pause. Failures that no dial has followed for long are forgotten.
  [[nodiscard]] Result<void> wait(GroupState& group) noexcept {
    const Duration passed = now() - failed_at_;
    if (passed > 2 * longest) reset();
    if (length_ == Duration::zero()) return check_interrupted();
    const auto half = static_cast<std::uint64_t>(length_.count() / 2);
    const Duration pause(half + group.random_below(half));
    return pause > passed ? sleep(pause - passed) : check_interrupted();
  }

 private:
  Duration length_{};
  TimePoint failed_at_;
};

}  // namespace mt::detail
