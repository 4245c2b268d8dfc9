#include <load/tally.h>

namespace load {

std::string_view name_of(Outcome outcome) noexcept {
  constexpr std::array<std::string_view, outcomes.size()> names{
      "ok", "late", "timed_out", "refused", "wrong", "connection_error", "unsent"};
  return names[static_cast<std::size_t>(outcome)];
}

void Tally::add(Outcome outcome, std::string_view cause, std::uint64_t requests) {
  if (requests == 0) return;
  Entry& own = entries_[static_cast<std::size_t>(outcome)];
  if (own.count == 0) own.cause = cause;
  own.count += requests;
}

void Tally::merge(const Tally& other) {
  for (const Outcome outcome : outcomes) add(outcome, other.cause(outcome), other.count(outcome));
  latency.merge(other.latency);
  elapsed = std::max(elapsed, other.elapsed);
  connects += other.connects;
  failed_connects += other.failed_connects;
  stray_replies += other.stray_replies;
  for (const auto& [name, calls] : other.statuses) statuses[name] += calls;
  interrupted = interrupted || other.interrupted;
}

std::uint64_t Tally::requests() const noexcept {
  std::uint64_t sum = 0;
  for (const Entry& each : entries_) sum += each.count;
  return sum;
}

double Tally::ok_per_second() const noexcept {
  return seconds() > 0 ? static_cast<double>(count(Outcome::ok)) / seconds() : 0;
}

}  // namespace load
