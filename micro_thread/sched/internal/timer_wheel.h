#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/detail/list.h>

#include <array>
#include <cstdint>

namespace mt::detail {

/// Something that the scheduler calls at a set time. The call must not park.
struct Alarm : Link<Alarm> {
  void (*ring)(Alarm& self) noexcept = nullptr;
  std::uint64_t when = 0;
  std::uint16_t slot = 0;

  [[nodiscard]] bool armed() const noexcept { return linked(); }
};

/// A hierarchical wheel with nanosecond keys. Arming and cancelling take constant time, which matters as
/// most alarms never ring. Those that do come out in order, equal times in the order of arming.
///
/// An alarm's level is the highest base-64 digit in which its time differs from `base_`, and its slot is
/// that digit. When the first slot falls due, `base_` moves into it and its alarms spread over lower levels.
class TimerWheel {
 public:
  void arm(Alarm& alarm, TimePoint when) noexcept {
    alarm.when = std::max(key(when), base_);
    place(alarm);
  }

  /// Harmless if the alarm is not armed.
  void cancel(Alarm& alarm) noexcept {
    if (!alarm.armed()) return;
    alarm.unlink();
    if (slots_[alarm.slot].alarms.empty()) mark_empty(alarm.slot);
  }

  /// Disarms and returns the first alarm that is due at `now`, or null.
  [[nodiscard]] Alarm* pop_due(TimePoint now) noexcept;

  /// No alarm is due before this. It is early only if the first alarm was cancelled.
  [[nodiscard]] TimePoint earliest() const noexcept;

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned slots_per_level = 1U << digit_bits;
  static constexpr unsigned levels = 11;

  struct Slot {
    List<Alarm, Alarm> alarms;
    std::uint64_t earliest = 0;
  };

  static std::uint64_t key(TimePoint time) noexcept {
    return static_cast<std::uint64_t>(time.time_since_epoch().count());
  }
  void place(Alarm& alarm) noexcept;
  void mark_empty(unsigned slot) noexcept;
  [[nodiscard]] unsigned first_slot() const noexcept;

  std::uint64_t base_ = 0;
  unsigned used_levels_ = 0;
  std::array<std::uint64_t, levels> used_slots_{};
  std::array<Slot, std::size_t{levels} * slots_per_level> slots_;
};

}  // namespace mt::detail
