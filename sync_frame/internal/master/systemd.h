#pragma once

#include <micro_thread/sync/task_set.h>
#include <sync_frame/internal/master/sockets.h>

#include <deque>

namespace mt::detail::frame {

/// Those of socket activation, if they are meant for this process. Throws BadResult.
[[nodiscard]] std::vector<InheritedSocket> sockets_from_systemd();

/// Whether this process is systemd's own child, in a service that reports to it.
[[nodiscard]] bool is_child_of_systemd() noexcept;

/// Tells the service manager how things stand, if there is one. Use it on the master's scheduler.
class ServiceManager {
 public:
  /// Queues a state such as "READY=1". They leave in order, as the manager's socket has room.
  void notify(std::string state);
  void notify_reloading();
  /// Waits for the queued states to leave.
  void flush(Deadline deadline);

  /// Keeps `WatchdogSec` at bay for as long as the server `is_alive`. A successor takes on its predecessor's
  /// duty.
  void start_watchdog(bool is_successor, std::function<bool()> is_alive);
  void stop_watchdog() noexcept { watchdog_.cancel_and_join(); }

 private:
  void send_all();

  std::deque<std::string> unsent_;
  bool is_sending_ = false;
  TaskSet sender_;
  TaskSet watchdog_;
};

}  // namespace mt::detail::frame
