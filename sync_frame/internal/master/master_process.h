#pragma once

#include <micro_thread/sched/task.h>
#include <sync_frame/internal/master/init_process.h>
#include <sync_frame/internal/master/systemd.h>
#include <sync_frame/internal/master/upgrade.h>
#include <sync_frame/internal/worker/worker.h>

namespace mt::detail::frame {

/// Says why the server did not start: to the master that it was to replace, or else on stderr.
void report_failure(const Blueprint& blueprint, std::optional<Predecessor>& predecessor,
                    std::string_view why);

/// The process around a Master: its pid file, its signals, and its dealings with systemd and other masters.
class MasterProcess {
 public:
  MasterProcess(Blueprint& blueprint, std::optional<Predecessor>& predecessor);

  /// Starts, serves and stops. Returns the exit code.
  [[nodiscard]] int run(Inheritance inheritance);

 private:
  // master_process.cpp
  void start();
  void wait_as_lame_duck();
  bool stop();
  void reap_orphans();
  int stand_in();

  // master_process_signals.cpp
  void obey_signals(Task<>& starting);
  void replace_soon(pid_t worker);
  void reload();
  void report_reload();
  void pass_on(int signal) const;
  void upgrade();

  Blueprint& blueprint_;
  std::optional<Predecessor>& predecessor_;
  std::string folder_;
  std::string pid_file_;
  LogScope log_;
  std::optional<Watchdog> watchdog_;
  std::shared_ptr<void> span_export_;
  std::optional<Master> master_;
  Event serving_;
  Event over_;
  Event hurry_;
  std::optional<Successor> successor_;
  bool was_reloaded_ = false;  // Since the upgrade began.
  std::size_t reloads_unreported_ = 0;
  ServiceManager systemd_;
  InitProcess init_;
  TaskSet upgrade_;
  TaskSet replacements_;
  TaskSet predecessors_drain_;
  TaskSet reloading_;
  TaskSet reaper_;
};

}  // namespace mt::detail::frame
