#include <micro_thread/base/detail/unix_offset.h>

namespace mt::detail {
namespace {

bool agrees_with(const UnixOffset::Reading& reading, Duration offset) noexcept {
  constexpr std::chrono::microseconds tolerance(10);  // Well above the error of an undisturbed reading.
  const TimePoint time(reading.unix_time - offset);
  return reading.before - tolerance <= time && time <= reading.after + tolerance;
}

}  // namespace

Duration UnixOffset::current() noexcept {
  static constinit UnixOffset offset;
  return offset.update(
      [] { return Reading{now(), std::chrono::system_clock::now().time_since_epoch(), now()}; });
}

Duration UnixOffset::update(FunctionRef<Reading()> read) noexcept {
  constexpr int more_readings = 3;
  Duration kept = kept_.load(std::memory_order_relaxed);
  Reading quickest = read();
  if (agrees_with(quickest, kept)) return kept;
  for (int count = 0; count < more_readings; ++count) {
    const Reading next = read();
    if (next.after - next.before < quickest.after - quickest.before) quickest = next;
  }
  const TimePoint middle = quickest.before + (quickest.after - quickest.before) / 2;
  const Duration measured = quickest.unix_time - middle.time_since_epoch();
  // If another thread has measured it meanwhile, both use that one's.
  const bool is_first = kept_.compare_exchange_strong(kept, measured, std::memory_order_relaxed);
  return is_first || !agrees_with(quickest, kept) ? measured : kept;
}

}  // namespace mt::detail
