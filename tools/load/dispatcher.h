#pragma once

#include <load/schedule.h>
#include <load/tally.h>

#include <deque>

namespace load {

class Connection;

/// A request that has no outcome yet.
struct Ticket {
  std::uint64_t id;
  mt::TimePoint intended;
  mt::TimePoint sent;
};

/// Hands one thread's requests to the connections that have room, in turn, and counts how they end.
/// Nothing here parks.
class Dispatcher {
 public:
  /// `plan` is the share of thread number `thread`.
  Dispatcher(const Plan& plan, std::size_t thread) : plan_(plan), next_id_(thread + 1) {}

  /// Nothing is sent before this.
  void start(mt::TimePoint now);
  [[nodiscard]] Schedule& schedule() noexcept { return *schedule_; }

  /// Puts `connection` in line, if it has room.
  void offer(Connection& connection);
  /// Sends what is due and has room, and fails what has waited for a whole timeout.
  void dispatch(mt::TimePoint now);
  void finish(const Ticket& ticket, Outcome outcome, std::string_view cause, mt::TimePoint now);
  /// Charges the failure to a request, if one is due: a closed loop would otherwise fail none.
  void connect_failed(std::string_view cause);

  [[nodiscard]] bool done(mt::TimePoint now) const noexcept {
    return open_ == 0 && schedule_->exhausted(now);
  }
  [[nodiscard]] const Plan& plan() const noexcept { return plan_; }
  [[nodiscard]] Tally& tally() noexcept { return tally_; }

 private:
  const Plan& plan_;
  std::optional<Schedule> schedule_;
  mt::TimePoint start_;
  std::deque<Connection*> line_;
  std::uint64_t next_id_;
  std::uint64_t open_ = 0;
  Tally tally_;
};

}  // namespace load
