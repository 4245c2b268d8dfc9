#include <sync_frame/internal/master/standalone.h>

#include <micro_thread/base/log.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/run.h>
#include <micro_thread/sched/task.h>
#include <poll.h>
#include <sync_frame/internal/config/environment_keys.h>
#include <sync_frame/internal/log/last_lines.h>
#include <sync_frame/internal/master/environment.h>
#include <sync_frame/internal/master/init_process.h>
#include <sync_frame/internal/master/pid_file.h>
#include <sync_frame/internal/master/signals.h>
#include <sync_frame/internal/master/span_export.h>
#include <sync_frame/internal/master/systemd.h>
#include <sync_frame/internal/master/upgrade.h>
#include <sync_frame/internal/worker/worker.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>

namespace mt::detail::frame {
namespace {

using namespace std::chrono_literals;

void allow_all_descriptors() noexcept {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// The name that the shell gave it, symbolic links and all: a deploy may point one at a new release.
std::string working_folder() {
  const std::filesystem::path named = variable("PWD");
  std::error_code ignored;
  return named.is_absolute() && std::filesystem::equivalent(named, ".", ignored)
             ? named
             : std::filesystem::current_path();
}

void report_failure(const Blueprint& blueprint, std::optional<Predecessor>& predecessor,
                    std::string_view why) {
  if (predecessor) return predecessor->report(why);
  fmt::print(stderr, "{}: {}\n", std::filesystem::path(blueprint.arguments.front()).filename().string(), why);
}

class Standalone {
 public:
  Standalone(Blueprint& blueprint, std::optional<Predecessor>& predecessor)
      : blueprint_(blueprint),
        predecessor_(predecessor),
        pid_file_(blueprint.config.get()->get<std::string>("pid_file")),
        log_(std::make_shared<Logger>(*blueprint.config.get())) {
    for (const std::string& warning : blueprint.flags.warnings) log::warning("{}", warning);
    if (blueprint.config.get()->processes) return;  // Each worker starts its own.
    log_.logger->start_thread();
    watchdog_ = start_watchdog(*blueprint.config.get());
    span_export_ = start_span_export();
  }

  int run(Inheritance inheritance) {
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

 private:
  void start() {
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
  void wait_as_lame_duck() {
    if (!serving_.is_set() || successor_) return;
    systemd_.notify("STOPPING=1");
    const Duration time = blueprint_.config.get()->timeouts.lame_duck;
    if (time == Duration() || hurry_.is_set()) return;
    log::info("not ready any more, and serving on for timeouts.lame_duck");
    master_->become_lame_duck();
    std::ignore = hurry_.wait(time);
  }

  bool stop() {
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

  void reap_orphans() {
    // A successor that is starting is reaped by the upgrade, if it fails.
    const auto is_awaited = [this](pid_t pid) {
      return upgrade_.size() != 0 || (master_ && master_->is_worker(pid));
    };
    while (sleep(200ms)) init_.reap(is_awaited);
  }

  int stand_in() {
    log::info("pid 1 stays, and passes signals on to the master that serves");
    // One that retires names its successor before it exits.
    while ((!init_.exit_code || has_signal()) && sleep(100ms)) {
    }
    return init_.exit_code.value_or(1);
  }

  void obey_signals(Task<>& starting) {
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
  void replace_soon(pid_t worker) {
    const auto replace = [this, worker] {
      if (over_.wait(50ms).failed_with(Errc::timed_out)) master_->replace(worker);
    };
    replacements_.spawn(replace, {.name = "replace"}).value();
  }

  void reload() {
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
  void report_reload() {
    for (std::size_t awaited = 0; awaited != reloads_unreported_ && check_interrupted();
         master_->await_reload())
      awaited = reloads_unreported_;
    reloads_unreported_ = 0;
    if (!over_.is_set()) systemd_.notify("READY=1");
  }

  /// Unless it has ended, so that its pid may be another's.
  void pass_on(int signal) const {
    pollfd line{successor_->line.fd(), POLLRDHUP, 0};
    if (line.fd >= 0 && ::poll(&line, 1, 0) == 0) ::kill(successor_->pid, signal);
  }

  void upgrade() {
    if (!serving_.wait()) return;
    log::info("upgrading to {}", blueprint_.arguments.front());
    try {
      was_reloaded_ = false;
      successor_ =
          start_successor(master_->resources(), folder_, blueprint_.config.get()->timeouts.start + 2s);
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

  Blueprint& blueprint_;
  std::optional<Predecessor>& predecessor_;
  std::string folder_ = working_folder();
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

int serve(Blueprint& blueprint, std::optional<Predecessor>& predecessor) {
  // First, before any descriptor of ours could pass for an inherited one.
  Inheritance inheritance{sockets_from_systemd()};
  predecessor = Predecessor::find(inheritance);

  blueprint.flags = Flags::parse(blueprint.schema, blueprint.arguments);
  if (!blueprint.flags.help.empty()) {
    fmt::print("{}", blueprint.flags.help);
    return 0;
  }
  read_environment(blueprint.schema, environ, blueprint.flags);
  blueprint.config.set(Config::load(blueprint.schema, blueprint.flags));
  if (blueprint.flags.check_config) {
    for (const std::string& warning : blueprint.flags.warnings) fmt::print(stderr, "{}\n", warning);
    fmt::print("{}", blueprint.config.get()->show());
    return 0;
  }

  catch_signals();
  save_last_log_lines();
  allow_all_descriptors();
  set_log_sink([](std::string_view line) { log::write(log::Level::warning, line); });
  return mt::run([&] { return Standalone(blueprint, predecessor).run(std::move(inheritance)); },
                 {.io_uring = false});
}

}  // namespace

int run_standalone(Blueprint& blueprint) {
  std::optional<Predecessor> predecessor;
  const auto fail = [&](const std::exception& error, int code) {
    report_failure(blueprint, predecessor, error.what());
    return code;
  };
  try {
    return serve(blueprint, predecessor);
  } catch (const ConfigError& error) {
    return fail(error, 2);
  } catch (const std::exception& error) {
    return fail(error, 1);
  }
}

}  // namespace mt::detail::frame
