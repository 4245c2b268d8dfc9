#pragma once

#include <micro_thread/client/internal/policy/try.h>

#include <span>

namespace mt::detail {

/// Outlier detection: it ejects a replica that fails more, or is much slower, than its peers, and brings it
/// back.
class Health {
 public:
  Health(GroupState& group, const std::vector<ReplicaPointer>& replicas) noexcept
      : group_(group), replicas_(replicas) {}

  /// The replicas or the options have changed.
  void recount() noexcept;

  void on_success(Replica& replica, Duration latency, TimePoint time) noexcept {
    if (replicas_.size() > 1) record_success(replica, latency, time);
  }
  /// Of a request whose latency says nothing of its replica, such as a stream.
  void on_untimed_success(Replica& replica, TimePoint started, TimePoint time) noexcept;
  /// Of a try that was sent: an error, or with none a timeout or a lost race against its hedge.
  void on_failure(const Try& one, TimePoint time) noexcept;

  /// How much more often it fails than its peers do, or zero if that may be chance.
  [[nodiscard]] double excess_errors(const Replica& replica) const noexcept;

  [[nodiscard]] bool has_due_probe(TimePoint time) const noexcept { return time >= first_probe_; }
  /// An ejected replica whose probe is due, which this marks as under way.
  [[nodiscard]] Replica* take_due_probe(TimePoint time) noexcept;
  void put_off_probe(Replica& replica, TimePoint time) noexcept;

 private:
  void record_success(Replica& replica, Duration latency, TimePoint time) noexcept;
  void set_error_rate(Replica& replica, double rate) noexcept;
  [[nodiscard]] double peers_error_rate(const Replica& replica) const noexcept;
  void compare_latencies(TimePoint time) noexcept;
  void eject(Replica& replica, std::uint64_t Ejections::* cause, TimePoint time) noexcept;
  void restore(Replica& replica, TimePoint time) noexcept;
  [[nodiscard]] std::size_t most_ejected() const noexcept;

  GroupState& group_;
  const std::vector<ReplicaPointer>& replicas_;
  std::size_t ejected_ = 0;
  TimePoint first_probe_ = TimePoint::max();  // None is due before this.
  std::uint64_t successes_ = 0;
  std::uint64_t failures_ = 0;
  TimePoint last_success_;
  double error_rates_ = 0;  // Their sum, so that no failure has to visit every replica.
  TimePoint next_comparison_;
};

}  // namespace mt::detail
