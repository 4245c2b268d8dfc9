// The process's start and its end.

#include <sync_frame/internal/master/master_process.h>

#include <micro_thread/base/log.h>
#include <micro_thread/sched/current.h>
#include <sync_frame/internal/master/environment.h>
#include <sync_frame/internal/master/pid_file.h>
#include <sync_frame/internal/master/signals.h>
#include <sync_frame/internal/master/span_export.h>

#include <filesystem>

namespace mt::detail::frame {
namespace {

using namespace std::chrono_literals;

/// The name that the shell gave it, symbolic links and all: a deploy may point one at a new release.
std::string working_folder() {
  const std::filesystem::path named = variable("PWD");
  std::error_code ignored;
  return named.is_absolute() && std::filesystem::equivalent(named, ".", ignored)
             ? named
             : std::filesystem::current_path();
}

}  // namespace

void report_failure(const Blueprint& blueprint, std::optional<Predecessor>& predecessor,
                    std::string_view why) {
  if (predecessor) return predecessor->report(why);
  fmt::print(stderr, "{}: {}\n", std::filesystem::path(blueprint.arguments.front()).filename().string(), why);
}

MasterProcess::MasterProcess(Blueprint& blueprint, std::optional<Predecessor>& predecessor)
    : blueprint_(blueprint),
      predecessor_(predecessor),
      folder_(working_folder()),
      pid_file_(blueprint.config.get()->get<std::string>("pid_file")),
      log_(std::make_shared<Logger>(*blueprint.config.get())) {
  for (const std::string& warning : blueprint.flags.warnings) log::warning("{}", warning);
  if (blueprint.config.get()->processes) return;  // Each worker starts its own.
  log_.logger->start_thread();
  watchdog_ = start_watchdog(*blueprint.config.get());
  span_export_ = start_span_export();
}

int MasterProcess::run(Inheritance inheritance) {
  inheritance.let_go = [this] { predecessor_.reset(); };
  master_.emplace(blueprint_, log_.logger, std::move(inheritance));
  Task<> starting = spawn([this] { start(); }, {.name = "start", .stack_size = roomy_stack}).value();
  const Task<> signals =
      spawn([&] { obey_signals(starting); }, {.name = "signals", .stack_size = roomy_stack}).value();
  if (::getpid() == 1) reaper_.spawn([this] { reap_orphans(); }, {.name = "orphans"}).value();
  bool failed = false;
  try {
    starting.join();
    over_.wait().value();
  } catch (...) {
    failed = !over_.is_set();
    if (failed) report_failure(blueprint_, predecessor_, exception_text());  // The stop may never return.
  }
  over_.set();
  upgrade_.cancel_and_join();
  reloading_.cancel_and_join();
  if (!failed) wait_as_lame_duck();
  const bool in_time = stop();
  if (!successor_ || ::getpid() != 1) return in_time && !failed ? 0 : 1;
  master_.reset();
  return stand_in();
}

void MasterProcess::start() {
  master_->start();
  write_pid_file(pid_file_);
  master_->serve();
  if (predecessor_) {
    predecessor_->report({});
    predecessors_drain_.spawn([this] { predecessor_->await_end(); }, {.name = "hand-over"}).value();
  } else {
    systemd_.notify("READY=1");
  }
  serving_.set();
  systemd_.start_watchdog(predecessor_.has_value(), [this] { return master_->is_alive(); });
}

// Balancers take a while to learn that it is leaving, and until then they send it requests.
void MasterProcess::wait_as_lame_duck() {
  if (!serving_.is_set() || successor_) return;
  systemd_.notify("STOPPING=1");
  const Duration time = blueprint_.config.get()->timeouts.lame_duck;
  if (time == Duration() || hurry_.is_set()) return;
  log::info("not ready any more, and serving on for timeouts.lame_duck");
  master_->become_lame_duck();
  std::ignore = hurry_.wait(time);
}

bool MasterProcess::stop() {
  if (serving_.is_set() && !successor_) log::info("stopping");
  const auto timeouts = blueprint_.config.get()->timeouts;
  const Deadline predecessors_end = timeouts.drain + timeouts.stop;
  const bool in_time = master_->stop(successor_ ? Order::retire : Order::stop);
  // A supervisor may kill whatever outlives the master that it knows.
  std::ignore = predecessors_drain_.wait(predecessors_end);
  if (successor_) successor_->line = {};
  remove_pid_file(pid_file_);
  span_export_.reset();
  systemd_.flush(successor_ ? timeouts.stop
                            : 100ms);  // Without the new pid, it would take this exit for the end.
  if (serving_.is_set()) log::info("pid {} has {}", ::getpid(), successor_ ? "retired" : "stopped");
  if (in_time || blueprint_.config.get()->processes) return in_time;
  const int code = successor_ && ::getpid() == 1 ? stand_in() : 1;
  log_.logger->stop_thread();  // A stuck thread cannot be joined, nor may what it uses be destroyed.
  (void)std::fflush(nullptr);
  ::_exit(code);
}

void MasterProcess::reap_orphans() {
  // A successor that is starting is reaped by the upgrade, if it fails.
  const auto is_awaited = [this](pid_t pid) {
    return upgrade_.size() != 0 || (master_ && master_->is_worker(pid));
  };
  while (sleep(200ms)) init_.reap(is_awaited);
}

int MasterProcess::stand_in() {
  log::info("pid 1 stays, and passes signals on to the master that serves");
  // One that retires names its successor before it exits.
  while ((!init_.exit_code || has_signal()) && sleep(100ms)) {
  }
  return init_.exit_code.value_or(1);
}

}  // namespace mt::detail::frame
