#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

#include <memory>

namespace mt {

/// The options of a Watchdog.
struct WatchdogOptions {
  /// A micro-thread that holds its scheduler for this long is a stall. At least 1 ms.
  Duration threshold = std::chrono::milliseconds(500);
  /// A scheduler gets at most one report in this time. A stall that outlasts it is reported then, and the
  /// rest are counted.
  Duration report_every = std::chrono::seconds(10);
};

/// While it lives, a thread of its own watches every scheduler of the process. It reports a stall to the log
/// sink while that still lasts: the micro-thread, and its backtrace if it spins or its system call if it is
/// blocked. For the first backtrace it installs a `SIGURG` handler, which passes other such signals on.
class Watchdog {
 public:
  /// Starts its thread.
  [[nodiscard]] static Result<Watchdog> start(const WatchdogOptions& options = {});

  Watchdog(Watchdog&& other) noexcept;
  Watchdog& operator=(Watchdog other) noexcept;
  ~Watchdog();

 private:
  class State;
  explicit Watchdog(std::unique_ptr<State> state) noexcept;

  std::unique_ptr<State> state_;
};

}  // namespace mt
