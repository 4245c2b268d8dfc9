#include <micro_thread/service/internal/scheduler_thread.h>

#include <micro_thread/base/detail/cgroup.h>
#include <micro_thread/base/detail/check.h>
#include <micro_thread/base/internal/report.h>
#include <micro_thread/sched/current.h>

std::vector<int> mt::available_cpus() { return detail::process_cpus(); }

std::size_t mt::usable_cpu_count() {
  return std::max<std::size_t>(std::min(available_cpus().size(), detail::cgroup_cpu_limit()), 1);
}

namespace mt::detail {
namespace {

constexpr std::size_t max_schedulers = 4096;

}  // namespace

Result<std::vector<int>> plan_cpus(const HostOptions& options) {
  if (options.count > max_schedulers) {
    return Error(std::errc::invalid_argument, "start schedulers")
        .with_reason("too many")
        .with_limit(max_schedulers);
  }
  const std::vector<int> allowed = process_cpus();
  for (const int cpu : options.cpus) {
    if (std::ranges::binary_search(allowed, cpu)) continue;
    return Error(std::errc::invalid_argument, "pin to CPU", std::to_string(cpu))
        .with_reason("the process may not use it; see taskset -p, or its cpuset");
  }
  const std::vector<int>& cpus = options.cpus.empty() ? allowed : options.cpus;
  if (cpus.empty())
    return Error(std::errc::not_supported, "start schedulers").with_reason("the process's CPUs are unknown");
  const std::size_t usual = options.cpus.empty() ? usable_cpu_count() : cpus.size();
  std::vector<int> plan(options.count != 0 ? options.count : usual, any_cpu);
  if (options.pin || !options.cpus.empty()) {
    for (std::size_t index = 0; index < plan.size(); ++index) plan[index] = cpus[index % cpus.size()];
  }
  return plan;
}

Result<std::unique_ptr<SchedulerThread>> SchedulerThread::start(std::string name, int cpu,
                                                                const SchedulerOptions& options,
                                                                std::function<void()> body) {
  auto self = std::make_unique<SchedulerThread>();
  self->name_ = std::move(name);
  self->stop_timeout_ = options.stop_timeout;
  Latch started;
  Result<void> outcome;
  Result<std::thread> thread = start_own_thread(
      self->name_, cpu,
      [&, &ended = self->ended_, body = std::move(body)] {
        const Result<Scheduler*> scheduler = Scheduler::start(options);
        if (!scheduler) outcome = scheduler.error();
        started.open();  // The starter's variables are gone after this.
        if (scheduler) {
          // The program's code needs the inherited mask, but an idle thread need not take the program's
          // signals.
          const sigset_t blocked = programs_signals();
          (*scheduler)->poller().sleep_mask = &blocked;
          body();
          (*scheduler)->stop();
        }
        ended.open();
      },
      SignalMask::inherited);
  if (!thread) return thread.error();
  self->thread_ = std::move(*thread);
  const Shield shield;
  started.wait({}, "start a scheduler");
  if (!outcome) return outcome.error();
  return self;
}

SchedulerThread::~SchedulerThread() {
  if (!thread_.joinable()) return;
  check(!is_current(), "a scheduler thread cannot wait for its own end: stop it from another");
  const Shield shield;
  Scheduler* waiting = Scheduler::current();
  if (waiting != nullptr) waiting->hold_virtual_time();
  const Duration patience =
      saturating_add(TimePoint(stop_timeout_), std::chrono::seconds(1)).time_since_epoch();
  if (!ended_.wait(patience, "join a thread")) {
    warn(fmt::format("still waiting for thread \"{}\", where something neither ends nor yields",
                     printable(name_)));
    ended_.wait({}, "join a thread");
  }
  if (waiting != nullptr) waiting->release_virtual_time();
  thread_.join();
}

}  // namespace mt::detail
