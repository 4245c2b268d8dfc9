#pragma once

#include <algorithm>
#include <chrono>
#include <compare>

namespace mt {

/// A length of time. Any `std::chrono` duration converts to it.
using Duration = std::chrono::nanoseconds;
/// A moment on the monotonic clock, as `mt::now` gives it.
using TimePoint = std::chrono::steady_clock::time_point;

/// The monotonic time, or the scheduler's own if it runs on virtual time.
[[nodiscard]] TimePoint now() noexcept;

namespace detail {

/// `span` in nanoseconds, rounded up and held between zero and the maximum.
template <class Rep, class Period>
constexpr Duration saturate(std::chrono::duration<Rep, Period> span) noexcept {
  const double nanoseconds = std::chrono::duration<double, std::nano>(span).count();
  if (!(nanoseconds > 0)) return Duration::zero();
  return nanoseconds < 9e18 ? std::chrono::ceil<Duration>(span) : Duration::max();
}

constexpr TimePoint saturating_add(TimePoint from, Duration span) noexcept {
  return span < TimePoint::max() - from ? from + span : TimePoint::max();
}

}  // namespace detail

/// The moment at which a wait gives up. Made from a duration, it counts from the conversion, so one
/// Deadline can span several calls. One too far off to represent (about 285 years) means never.
class Deadline {
 public:
  /// Never.
  constexpr Deadline() noexcept = default;
  constexpr Deadline(TimePoint time) noexcept : time_(std::max(time, TimePoint())) {}
  template <class Rep, class Period>
  Deadline(std::chrono::duration<Rep, Period> from_now) noexcept
      : time_(detail::saturating_add(now(), detail::saturate(from_now))) {}

  /// A deadline that never passes.
  static constexpr Deadline never() noexcept { return {}; }

  /// When it passes; `TimePoint::max()` for never.
  [[nodiscard]] constexpr TimePoint time() const noexcept { return time_; }
  /// Whether it never passes.
  [[nodiscard]] constexpr bool is_never() const noexcept { return time_ == TimePoint::max(); }
  /// Whether its time has come.
  [[nodiscard]] bool passed() const noexcept { return !is_never() && time_ <= now(); }
  /// The time that is left: zero once it has passed, and `Duration::max()` for never.
  [[nodiscard]] Duration remaining() const noexcept {
    return is_never() ? Duration::max() : std::max(time_ - now(), Duration::zero());
  }

  friend constexpr auto operator<=>(const Deadline&, const Deadline&) noexcept = default;

 private:
  TimePoint time_ = TimePoint::max();
};

}  // namespace mt
