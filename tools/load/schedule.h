#pragma once

#include <load/plan.h>

namespace load {

/// Says when each request is meant to be sent. In a closed loop that is whenever one is asked for. In an open
/// loop request `n` is due `n / rate` after the start, so a backlog of any length is just a number.
class Schedule {
 public:
  Schedule(const Plan& plan, mt::TimePoint start) noexcept;

  /// Takes the oldest request that is due, and returns when it was meant to be sent.
  [[nodiscard]] std::optional<mt::TimePoint> take(mt::TimePoint now) noexcept;
  /// Takes all that were due by `time`, and returns their number. A closed loop has none.
  [[nodiscard]] std::uint64_t drop_until(mt::TimePoint time) noexcept;
  /// No request falls due after `time`.
  void end_at(mt::TimePoint time) noexcept;

  /// When the next request of an open loop is due, which may be past.
  [[nodiscard]] std::optional<mt::TimePoint> next_due() const noexcept;
  [[nodiscard]] bool exhausted(mt::TimePoint now) const noexcept;

 private:
  [[nodiscard]] mt::TimePoint due(std::uint64_t request) const noexcept;
  [[nodiscard]] std::uint64_t due_by(mt::TimePoint time) const noexcept;

  std::optional<double> rate_;
  mt::TimePoint start_;
  mt::TimePoint end_ = mt::TimePoint::max();
  std::uint64_t total_;
  std::uint64_t taken_ = 0;
};

}  // namespace load
