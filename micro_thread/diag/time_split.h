#pragma once

#include <micro_thread/base/deadline.h>

#include <string>

namespace mt {
namespace detail {
class RunClock;
}

/// Where the time of a micro-thread and its joined children went. Each instant counts once, as the first of
/// these that was true of any of them.
struct TimeReport {
  Duration running{};  ///< Running on the scheduler.
  Duration ready{};    ///< Waiting to run, while others had the scheduler.
  Duration pool{};     ///< Waiting for a pooled connection.
  Duration backend{};  ///< Waiting for a socket, a Backend or a service's reply.
  Duration other{};    ///< Waiting for anything else, such as a timer or a lock.
  /// The longest wait of the micro-thread itself, other than a join, such as `12.0 ms in recv 10.0.0.5:80`.
  /// It may be empty.
  std::string longest_wait{};
  /// The child that finished last in its longest join, such as `task 3, after 12.0 ms in recv 10.0.0.5:80`.
  /// A `>` leads on to that child's own. It may be empty.
  std::string last_branch{};

  /// The sum of the five times.
  [[nodiscard]] Duration total() const noexcept { return running + ready + pool + backend + other; }
};

/// The whole report in one line.
[[nodiscard]] std::string to_text(const TimeReport& report);

/// While it lives, it times this micro-thread and the joined children that it spawns. That costs each of
/// their waits a few clock readings, so give it to a share of requests. Keep it on the stack; it may nest.
class [[nodiscard]] TimeSplit {
 public:
  /// Throws BadResult outside a scheduler.
  TimeSplit();
  TimeSplit(const TimeSplit&) = delete;
  TimeSplit& operator=(const TimeSplit&) = delete;
  ~TimeSplit();

  /// From its start until now. Ask in the micro-thread that made it.
  [[nodiscard]] TimeReport report() const;

 private:
  detail::RunClock* clock_;
};

}  // namespace mt
