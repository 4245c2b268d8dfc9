// What the process does on a signal: it stops, reloads, upgrades or replaces a worker.

#include <sync_frame/internal/master/master_process.h>

#include <micro_thread/base/log.h>
#include <micro_thread/sched/current.h>
#include <poll.h>
#include <sync_frame/internal/master/environment.h>
#include <sync_frame/internal/master/pid_file.h>
#include <sync_frame/internal/master/signals.h>

#include <csignal>

namespace mt::detail::frame {

using namespace std::chrono_literals;

void MasterProcess::obey_signals(Task<>& starting) {
  while (const Result<Signal> signal = next_signal()) {
    const bool says_stop = signal->number == SIGTERM || signal->number == SIGINT;
    if (signal->receiver != ::getpid()) {
      if (says_stop) replace_soon(signal->receiver);
    } else if (signal->number == new_master_signal()) {
      if (successor_ && signal->value > 1) init_.stand_in_for(signal->value);
    } else if (init_.forward(signal->number)) {
      continue;
    } else if (says_stop) {
      // systemd may have yet to read who has taken over.
      if (successor_ && signal->sender == ::getppid() && is_child_of_systemd()) pass_on(signal->number);
      if (signal->number == SIGINT) hurry_.set();
      over_.set();
      if (!serving_.is_set()) starting.cancel();
    } else if (signal->number == SIGHUP) {
      reload();
    } else if (upgrade_.size() != 0 || over_.is_set()) {
      log::warning("SIGUSR2 is ignored: an upgrade or a stop is under way");
    } else {
      upgrade_.spawn([this] { upgrade(); }, {.name = "upgrade"}).value();
    }
  }
}

// A signal to the whole process group reaches the workers first, and the master's own must win.
void MasterProcess::replace_soon(pid_t worker) {
  const auto replace = [this, worker] {
    if (over_.wait(50ms).failed_with(Errc::timed_out)) master_->replace(worker);
  };
  replacements_.spawn(replace, {.name = "replace"}).value();
}

void MasterProcess::reload() {
  const bool tell = serving_.is_set() && !over_.is_set();
  if (tell) systemd_.notify_reloading();
  // A successor may have read the config already.
  was_reloaded_ = true;
  if (successor_) pass_on(SIGHUP);
  try {
    master_->reload();
  } catch (const std::exception& error) {
    log::error("the reload failed, and the running config stays: {}", error.what());
  }
  if (tell && !variable("NOTIFY_SOCKET").empty() && reloads_unreported_++ == 0)
    reloading_.spawn([this] { report_reload(); }, {.name = "systemd"}).value();
}

// `systemctl reload` returns on this, and the next command must meet the new config.
void MasterProcess::report_reload() {
  for (std::size_t awaited = 0; awaited != reloads_unreported_ && check_interrupted();
       master_->await_reload())
    awaited = reloads_unreported_;
  reloads_unreported_ = 0;
  if (!over_.is_set()) systemd_.notify("READY=1");
}

/// Unless it has ended, so that its pid may be another's.
void MasterProcess::pass_on(int signal) const {
  pollfd line{successor_->line.fd(), POLLRDHUP, 0};
  if (line.fd >= 0 && ::poll(&line, 1, 0) == 0) ::kill(successor_->pid, signal);
}

void MasterProcess::upgrade() {
  if (!serving_.wait()) return;
  log::info("upgrading to {}", blueprint_.arguments.front());
  try {
    was_reloaded_ = false;
    successor_ = start_successor(master_->resources(), folder_, blueprint_.config.get()->timeouts.start + 2s);
    const pid_t pid = successor_->pid;
    // Only the main process may end a reload that it has announced.
    systemd_.notify(fmt::format("{}MAINPID={}", reloads_unreported_ != 0 ? "READY=1\n" : "", pid));
    if (::getpid() == 1) init_.stand_in_for(pid);
    InitProcess::announce(pid);
    if (was_reloaded_) ::kill(pid, SIGHUP);
    log::info("pid {} has taken over", pid);
    over_.set();
    systemd_.stop_watchdog();
    return;
  } catch (const std::exception& error) {
    log::error("the upgrade failed, and this binary serves on: {}", error.what());
  }
  try {
    write_pid_file(pid_file_);  // The other may have got as far as writing its own.
  } catch (const std::exception& error) {
    log::error("{}", error.what());
  }
}

}  // namespace mt::detail::frame
