#include <micro_thread/sched/internal/timer_wheel.h>

#include <bit>

namespace mt::detail {

void TimerWheel::place(Alarm& alarm) noexcept {
  const auto level = static_cast<unsigned>(63 - std::countl_zero((alarm.when ^ base_) | 1U)) / digit_bits;
  const auto digit = static_cast<unsigned>(alarm.when >> (level * digit_bits)) % slots_per_level;
  alarm.slot = static_cast<std::uint16_t>(level * slots_per_level + digit);
  Slot& slot = slots_[alarm.slot];
  slot.earliest = slot.alarms.empty() ? alarm.when : std::min(slot.earliest, alarm.when);
  slot.alarms.push_back(alarm);
  used_slots_[level] |= std::uint64_t{1} << digit;
  used_levels_ |= 1U << level;
}

void TimerWheel::mark_empty(unsigned slot) noexcept {
  const unsigned level = slot / slots_per_level;
  used_slots_[level] &= ~(std::uint64_t{1} << (slot % slots_per_level));
  if (used_slots_[level] == 0) used_levels_ &= ~(1U << level);
}

unsigned TimerWheel::first_slot() const noexcept {
  const auto level = static_cast<unsigned>(std::countr_zero(used_levels_));
  return level * slots_per_level + static_cast<unsigned>(std::countr_zero(used_slots_[level]));
}

Alarm* TimerWheel::pop_due(TimePoint now) noexcept {
  while (used_levels_ != 0) {
    const unsigned index = first_slot();
    Slot& slot = slots_[index];
    if (slot.earliest > key(now)) return nullptr;
    // The alarms in a slot of the lowest level all have the same time.
    if (Alarm& first = slot.alarms.front();
        index < slots_per_level || (slot.alarms.has_one() && first.when <= key(now))) {
      cancel(first);
      return &first;
    }
    base_ = slot.earliest;
    List<Alarm, Alarm> spreading;
    spreading.splice(slot.alarms);
    mark_empty(index);
    for (Alarm& alarm : spreading) place(alarm);
  }
  return nullptr;
}

TimePoint TimerWheel::earliest() const noexcept {
  if (used_levels_ == 0) return TimePoint::max();
  return TimePoint(Duration(static_cast<Duration::rep>(slots_[first_slot()].earliest)));
}

}  // namespace mt::detail
