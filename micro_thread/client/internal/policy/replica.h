#pragma once

#include <micro_thread/client/internal/policy/backlog.h>
#include <micro_thread/client/internal/policy/group_state.h>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

namespace mt::detail {

/// Where a replica is, as discovery found it.
struct Target {
  Endpoint address;
  std::string host{};          ///< The name that gave the address, without the port; empty if none did.
  bool is_discovered = false;  ///< From a name or the resolver, so that asking again may replace it.
};

/// What Health keeps of one replica.
struct HealthRecord {
  bool ejected = false;
  TimePoint ejected_at;
  TimePoint next_probe;
  Duration ejected_for{};
  TimePoint eased_in_at;  ///< Until then it gets less than its share.
  double error_rate = 0;  ///< A moving average.
  std::size_t failures_in_a_row = 0;
  TimePoint next_distinct_timeout;  ///< The earliest start of a try whose timeout would be a further failure.
  std::uint64_t successes_before_run = 0;  ///< The group's, when those failures began.
  std::uint64_t failures_before_run = 0;

  struct Window {
    unsigned replies = 0;
    bool had_failure = false;
    Duration latency{};
    Duration fastest = Duration::max();
  };
  Window window;
  Duration mean_latency = Duration::min();  ///< Of its last window; negative if it has had none.
  unsigned slow_windows = 0;
  Ejections ejections;
};

/// One address of a group, as the call policy sees it. A transport derives from it to keep its connections,
/// and tells it how connecting goes.
class Replica : public boost::intrusive_ref_counter<Replica, boost::thread_unsafe_counter> {
 public:
  Replica(GroupState& its_group, Target its_target) : group(its_group), target(std::move(its_target)) {}
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  virtual ~Replica() = default;

  /// The options have changed, or it has been `dismissed`: its connections should then close as calls end.
  virtual void on_reconfigured() noexcept = 0;
  /// Fills in `connections`, `in_flight` and `waiting`.
  virtual void describe_connections(ReplicaStats& stats) noexcept = 0;

  /// It has no connection, and has begun to make one.
  void on_connecting() noexcept;
  void on_connected() noexcept;
  /// It has no connection, and the attempt at one has failed. The transport must keep trying by itself, as
  /// the replica gets no call until `on_connected` or `on_stopped_connecting`.
  void on_down(const Error& why) noexcept;
  void on_stopped_connecting() noexcept;
  /// A reply has come to a try that was withdrawn. A transport that cancels those has none to report.
  void on_late_reply() noexcept;

  void on_try_started(TimePoint time) noexcept {
    if (++unanswered_in_a_row_ == tries_of_a_stall) silent_since_ = time;
  }
  void on_answer() noexcept { unanswered_in_a_row_ = 0; }
  /// It found no connection, so it was no silence.
  void on_try_unsent() noexcept { unanswered_in_a_row_ -= unanswered_in_a_row_ != 0 ? 1 : 0; }

  [[nodiscard]] const std::optional<Error>& outage() const noexcept { return outage_; }
  /// Whether it seems paused or unreachable: a connection, or any reply at all, is long overdue. A call that
  /// `prefers_it`, as the owner of its key, waits for stronger evidence.
  [[nodiscard]] bool is_stalled(Duration budget, bool prefers_it, TimePoint time) const noexcept {
    return (unanswered_in_a_row_ >= tries_of_a_stall || is_connecting()) &&
           is_overdue(budget, prefers_it, time);
  }
  /// A replica that only holds long polls is silent too. So a stalled one gets a call now and then.
  [[nodiscard]] bool is_due_a_trial(TimePoint time) const noexcept;
  void on_trial(TimePoint time) noexcept { last_trial_ = time; }
  [[nodiscard]] TimePoint last_trial() const noexcept { return last_trial_; }
  /// How long a call should wait for a connection before it looks elsewhere.
  [[nodiscard]] Duration connect_patience(Duration budget, bool prefers_it) const noexcept;
  [[nodiscard]] bool is_connecting() const noexcept { return connecting_since_ != TimePoint::max(); }

  /// `why`, with this replica as its peer.
  [[nodiscard]] Error blame(const Error& why) const noexcept;

  void dismiss() noexcept;
  [[nodiscard]] bool is_dismissed() const noexcept { return dismissed_; }
  [[nodiscard]] ReplicaStats stats() noexcept;

  GroupState& group;
  Target target;  ///< Its address and host never change.
  /// What errors and reports call it. One that chooses among several hosts by itself points this at its
  /// choice.
  const Endpoint* shown_address = &target.address;
  std::uint64_t hash = 0;
  std::uint64_t tries = 0;
  std::uint64_t failures = 0;
  Backlog backlog;
  HealthRecord health;

 private:
  static constexpr std::uint64_t tries_of_a_stall = 3;

  [[nodiscard]] bool is_overdue(Duration budget, bool prefers_it, TimePoint time) const noexcept;

  std::uint64_t unanswered_in_a_row_ = 0;
  TimePoint silent_since_;
  TimePoint last_trial_;
  TimePoint connecting_since_ = TimePoint::max();
  bool dismissed_ = false;
  std::optional<Error> outage_;
};

using ReplicaPointer = boost::intrusive_ptr<Replica>;

}  // namespace mt::detail
