#include <micro_thread/client/internal/policy/health.h>

#include <boost/container/small_vector.hpp>
#include <cmath>

namespace mt::detail {
namespace {

using namespace std::chrono_literals;

constexpr int longest_ejection = 16;  // Times `eject_time`.

constexpr double weight_of_a_try = 1.0 / 128;
constexpr double least_excess = 0.02;
constexpr double error_rate_to_eject = 0.1;
constexpr double times_peers_error_rate = 5;
// Failures in a row count if a replica that fails as often as its peers would have them more rarely than
// this.
constexpr double no_chance = 1e-8;

constexpr Duration comparison_interval = 1s;
constexpr unsigned replies_to_compare = 10;
constexpr unsigned slow_windows_to_eject = 2;
constexpr int times_peers_latency = 3;
constexpr Duration least_excess_latency = 10ms;

}  // namespace

std::size_t Health::most_ejected() const noexcept {
  const BackendOptions& options = group_.options;
  if (options.eject_after == 0 || options.max_ejected == 0 || replicas_.size() < 2) return 0;
  const auto share = static_cast<std::size_t>(options.max_ejected * static_cast<double>(replicas_.size()));
  return std::clamp<std::size_t>(share, 1, replicas_.size() - 1);
}

void Health::recount() noexcept {
  ejected_ = 0;
  error_rates_ = 0;
  for (const ReplicaPointer& replica : replicas_) {
    error_rates_ += replica->health.error_rate;
    if (replica->health.ejected && ++ejected_ > most_ejected()) restore(*replica, now());
  }
}

void Health::set_error_rate(Replica& replica, double rate) noexcept {
  error_rates_ += rate - std::exchange(replica.health.error_rate, rate);
}

double Health::peers_error_rate(const Replica& replica) const noexcept {
  const std::size_t absent = ejected_ + group_.replicas_down + 1;
  const std::size_t peers = replicas_.size() > absent ? replicas_.size() - absent : 1;
  return std::max(error_rates_ - replica.health.error_rate, 0.0) / static_cast<double>(peers);
}

double Health::excess_errors(const Replica& replica) const noexcept {
  if (replica.health.error_rate < least_excess) return 0;
  const double excess = replica.health.error_rate - 2 * peers_error_rate(replica);
  return excess < least_excess ? 0 : excess;
}

void Health::on_untimed_success(Replica& replica, TimePoint started, TimePoint time) noexcept {
  if (replica.is_dismissed()) return;
  HealthRecord& record = replica.health;
  ++successes_;
  last_success_ = time;
  record.failures_in_a_row = 0;
  // Not for a try from before the ejection: a replica that is slow, or fails only in part, has many of those.
  if (record.ejected && started >= record.ejected_at) restore(replica, time);
  if (record.error_rate != 0) set_error_rate(replica, record.error_rate * (1 - weight_of_a_try));
}

void Health::record_success(Replica& replica, Duration latency, TimePoint time) noexcept {
  if (replica.is_dismissed()) return;
  on_untimed_success(replica, time - latency, time);
  HealthRecord& record = replica.health;
  ++record.window.replies;
  record.window.latency += latency;
  record.window.fastest = std::min(record.window.fastest, latency);
  if (time >= next_comparison_) compare_latencies(time);
}

void Health::on_failure(const Try& one, TimePoint time) noexcept {
  Replica& replica = *one.replica;
  HealthRecord& record = replica.health;
  if (replica.is_dismissed() || record.ejected || replicas_.size() < 2) return;
  // Tries that time out together were held up by one thing, as by one slow request on an ordered connection.
  if (!one.error) {
    if (record.failures_in_a_row != 0 && one.started < record.next_distinct_timeout) return;
    record.next_distinct_timeout = one.started + (time - one.started) / 8;
  }
  if (record.failures_in_a_row++ == 0) {
    record.successes_before_run = successes_;
    record.failures_before_run = failures_;
  }
  ++failures_;
  record.window.had_failure = true;
  set_error_rate(replica, record.error_rate + (1 - record.error_rate) * weight_of_a_try);

  // Timeouts say nothing if the peers are as silent, or if it works through a queue, which Backlog deals
  // with.
  const bool peers_are_silent =
      group_.awaited > replica.backlog.awaited() && last_success_ < time - (time - one.started) / 2;
  if (!one.error && (peers_are_silent || replica.backlog.is_queueing(time))) return;

  // The moving average lags when trouble begins, so also ask how the peers did during this run of failures.
  const auto run = static_cast<double>(record.failures_in_a_row);
  const double failed = std::max(static_cast<double>(failures_ - record.failures_before_run) - run, 0.0);
  const double tried = failed + static_cast<double>(successes_ - record.successes_before_run);
  const double usual = std::max(peers_error_rate(replica), failed / std::max(tried, 1.0));
  if (record.failures_in_a_row >= group_.options.eject_after && usual < 0.5 &&
      std::pow(usual, run) < no_chance)
    return eject(replica, &Ejections::failures_in_a_row, time);
  // Under hashing, replicas get different requests, so only the plainest evidence compares.
  if (group_.options.balance != Balance::hash &&
      record.error_rate > std::max(error_rate_to_eject, times_peers_error_rate * usual))
    eject(replica, &Ejections::error_rate, time);
}

void Health::compare_latencies(TimePoint time) noexcept try {
  next_comparison_ = time + comparison_interval;
  boost::container::small_vector<Duration, 16> means;
  for (const ReplicaPointer& replica : replicas_) {
    HealthRecord& record = replica->health;
    if (record.window.replies >= replies_to_compare)
      record.mean_latency = record.window.latency / record.window.replies;
    if (record.mean_latency >= 0s && !record.ejected && !replica->outage())
      means.push_back(record.mean_latency);
  }
  if (means.empty()) return;
  const auto middle = means.begin() + (std::ssize(means) - 1) / 2;
  std::nth_element(means.begin(), middle, means.end());

  for (const ReplicaPointer& replica : replicas_) {
    HealthRecord& record = replica->health;
    if (record.window.replies < replies_to_compare) continue;
    const HealthRecord::Window window = std::exchange(record.window, {});
    if (!window.had_failure) set_error_rate(*replica, record.error_rate < 1e-6 ? 0 : record.error_rate / 2);
    // By its fastest reply, so that a few slow requests do not make it a slow replica.
    const bool is_slow = window.fastest > times_peers_latency * *middle + least_excess_latency;
    record.slow_windows = is_slow ? record.slow_windows + 1 : 0;
    if (record.slow_windows >= slow_windows_to_eject && group_.options.balance != Balance::hash)
      eject(*replica, &Ejections::latency, time);
  }
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next comparison has the same windows.
}

void Health::eject(Replica& replica, std::uint64_t Ejections::* cause, TimePoint time) noexcept {
  HealthRecord& record = replica.health;
  if (record.ejected || ejected_ >= most_ejected()) return;
  record.ejected = true;
  record.ejected_at = time;
  ++ejected_;
  ++(record.ejections.*cause);
  ++group_.stats.ejections;
  set_error_rate(replica, 0);
  // One that is ejected again soon after its return stays out for longer.
  if (time > record.eased_in_at + 4 * group_.options.eject_time) record.ejected_for = {};
  put_off_probe(replica, time);
}

void Health::restore(Replica& replica, TimePoint time) noexcept {
  HealthRecord& record = replica.health;
  record.ejected = false;
  --ejected_;
  record.eased_in_at = time + group_.options.eject_time;
  record.failures_in_a_row = record.slow_windows = 0;
  record.window = {};
}

void Health::put_off_probe(Replica& replica, TimePoint time) noexcept {
  HealthRecord& record = replica.health;
  const Duration first = group_.options.eject_time;
  record.ejected_for = std::clamp(2 * record.ejected_for, first, longest_ejection * first);
  record.next_probe = time + record.ejected_for;
  if (group_.has_probe) first_probe_ = std::min(first_probe_, record.next_probe);
}

Replica* Health::take_due_probe(TimePoint time) noexcept {
  Replica* due = nullptr;
  first_probe_ = TimePoint::max();
  for (const ReplicaPointer& replica : replicas_) {
    const HealthRecord& record = replica->health;
    if (!record.ejected) continue;
    if (due == nullptr && time >= record.next_probe && !replica->outage()) {
      due = replica.get();
      put_off_probe(*due, time);
    }
    const TimePoint not_before = replica->outage() ? time + group_.options.eject_time : time;
    first_probe_ = std::min(first_probe_, std::max(record.next_probe, not_before));
  }
  return due;
}

}  // namespace mt::detail
