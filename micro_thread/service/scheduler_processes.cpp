#include <micro_thread/service/scheduler_processes.h>

#include <micro_thread/base/internal/fork_epoch.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/service/internal/child_process.h>
#include <micro_thread/service/internal/scheduler_thread.h>

namespace mt {

struct detail::ProcessSet {
  ProcessSet(SchedulerProcesses::Body its_body, const SchedulerOptions& its_options,
             std::vector<int> its_cpus)
      : body(std::move(its_body)), options(its_options), cpus(std::move(its_cpus)), children(cpus.size()) {}
  ProcessSet(const ProcessSet&) = delete;
  ProcessSet& operator=(const ProcessSet&) = delete;
  ~ProcessSet() { stop(TimePoint()); }

  /// Fails in a forked child, whose copies of the sockets would reach its parent's children.
  [[nodiscard]] Result<void> check_process(const char* step) const noexcept {
    if (born_in != fork_epoch()) return Error(Errc::forked, step);
    return {};
  }

  Result<void> start(std::size_t index) {
    return children[index].start(body, index, cpus[index], options,
                                 [this] { std::ranges::for_each(children, &ChildProcess::disown); });
  }

  Result<void> wait_for_all(Deadline deadline) {
    for (ChildProcess& child : children) {
      if (auto ended = child.wait(deadline); !ended) return ended.error();
    }
    return {};
  }

  Result<void> stop(Deadline drain_deadline) {
    if (auto ours = check_process("stop processes"); !ours) return ours;
    stopped = true;
    std::ranges::for_each(children, &ChildProcess::ask_to_stop);
    Result<void> drained = wait_for_all(drain_deadline);
    const Shield shield;
    std::ranges::for_each(children, &ChildProcess::cancel);
    wait_for_all(options.stop_timeout);
    std::ranges::for_each(children, &ChildProcess::kill);
    wait_for_all({});
    return drained;
  }

  SchedulerProcesses::Body body;
  SchedulerOptions options;
  std::vector<int> cpus;
  std::vector<ChildProcess> children;
  unsigned born_in = fork_epoch();
  bool stopped = false;
};

Result<SchedulerProcesses> SchedulerProcesses::start(Body body, const HostOptions& options) {
  Result<std::vector<int>> cpus = detail::plan_cpus(options);
  if (!cpus) return cpus.error();
  auto set = std::make_unique<detail::ProcessSet>(std::move(body), options.scheduler, std::move(*cpus));
  for (std::size_t index = 0; index < set->children.size(); ++index) {
    if (auto started = set->start(index); !started) return started.error();
  }
  return SchedulerProcesses(std::move(set));
}

SchedulerProcesses::SchedulerProcesses(std::unique_ptr<detail::ProcessSet> set) noexcept
    : set_(std::move(set)) {}
SchedulerProcesses::SchedulerProcesses(SchedulerProcesses&&) noexcept = default;
SchedulerProcesses& SchedulerProcesses::operator=(SchedulerProcesses&&) noexcept = default;
SchedulerProcesses::~SchedulerProcesses() = default;

std::size_t SchedulerProcesses::size() const noexcept { return set_->children.size(); }
pid_t SchedulerProcesses::pid(std::size_t index) const { return set_->children.at(index).pid(); }
Result<ProcessEnd> SchedulerProcesses::wait(std::size_t index, Deadline deadline) {
  if (auto ours = set_->check_process("wait for a process"); !ours) return ours.error();
  return set_->children.at(index).wait(deadline);
}
Result<void> SchedulerProcesses::stop(Deadline drain_deadline) { return set_->stop(drain_deadline); }

void SchedulerProcesses::kill(std::size_t index) {
  if (set_->check_process("kill a process")) set_->children.at(index).kill();
}

Result<void> SchedulerProcesses::restart(std::size_t index) {
  constexpr const char* step = "restart a process";
  if (auto ours = set_->check_process(step); !ours) return ours;
  if (set_->stopped) return Error(Errc::closed, step);
  if (!wait(index, TimePoint())) return Error(Errc::busy, step).with_reason("it is still running");
  return set_->start(index);
}

}  // namespace mt
