#include <load/schedule.h>

#include <limits>

namespace load {

Schedule::Schedule(const Plan& plan, mt::TimePoint start) noexcept
    : rate_(plan.rate),
      start_(start),
      total_(plan.requests.value_or(std::numeric_limits<std::uint64_t>::max())) {
  if (plan.duration) end_at(start + *plan.duration - mt::Duration(1));
}

std::optional<mt::TimePoint> Schedule::take(mt::TimePoint now) noexcept {
  if (exhausted(now)) return {};
  const mt::TimePoint intended = rate_ ? due(taken_) : now;
  if (intended > now) return {};
  ++taken_;
  return intended;
}

std::uint64_t Schedule::drop_until(mt::TimePoint time) noexcept {
  if (!rate_ || due(taken_) > time) return 0;
  const std::uint64_t dropped = std::clamp(due_by(time), taken_, total_) - taken_;
  taken_ += dropped;
  return dropped;
}

void Schedule::end_at(mt::TimePoint time) noexcept {
  end_ = std::min(end_, time);
  if (rate_) total_ = std::clamp(due_by(end_), taken_, total_);
}

std::optional<mt::TimePoint> Schedule::next_due() const noexcept {
  if (!rate_ || taken_ == total_) return {};
  return due(taken_);
}

bool Schedule::exhausted(mt::TimePoint now) const noexcept {
  return taken_ == total_ || (!rate_ && now > end_);
}

mt::TimePoint Schedule::due(std::uint64_t request) const noexcept {
  return start_ + mt::Duration(static_cast<mt::Duration::rep>(static_cast<double>(request) * 1e9 / *rate_));
}

std::uint64_t Schedule::due_by(mt::TimePoint time) const noexcept {
  if (time < start_) return 0;
  auto count = static_cast<std::uint64_t>(std::chrono::duration<double>(time - start_).count() * *rate_);
  // The estimate is rounded differently from `due`, which decides.
  while (count > 0 && due(count - 1) > time) --count;
  while (due(count) <= time) ++count;
  return count;
}

}  // namespace load
