#include <micro_thread/service/scheduler_threads.h>

#include <micro_thread/base/detail/check.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/service/internal/thread_host.h>
#include <micro_thread/sync/internal/latch.h>

#include <deque>

namespace mt {

class detail::ThreadHosts {
 public:
  ThreadHosts() = default;
  ThreadHosts(const ThreadHosts&) = delete;
  ThreadHosts& operator=(const ThreadHosts&) = delete;
  ~ThreadHosts() { stop(TimePoint()); }

  Result<void> stop(Deadline drain_deadline) noexcept {
    check(std::ranges::none_of(all, &ThreadHost::is_current),
          "SchedulerThreads were stopped from one of their own threads");
    if (stopping_.exchange(true)) {
      const Shield shield;
      return stopped_.wait({}, "stop schedulers");
    }
    for (ThreadHost& host : all) host.refuse();
    Result<void> drained;
    for (ThreadHost& host : all) {
      if (drained) drained = host.drain(drain_deadline);
    }
    for (ThreadHost& host : all) host.cancel();
    for (ThreadHost& host : all) host.join();
    stopped_.open();
    return drained;
  }

  [[nodiscard]] bool is_stopping() const noexcept { return stopping_; }

  std::deque<ThreadHost> all;

 private:
  std::atomic<bool> stopping_{false};
  Latch stopped_;
};

Result<SchedulerThreads> SchedulerThreads::start(const HostOptions& options) {
  const Result<std::vector<int>> cpus = detail::plan_cpus(options);
  if (!cpus) return cpus.error();
  auto hosts = std::make_unique<detail::ThreadHosts>();
  for (const int cpu : *cpus) {
    const std::size_t index = hosts->all.size();
    if (auto started = hosts->all.emplace_back().start(index, cpu, options.scheduler); !started)
      return started.error();
  }
  return SchedulerThreads(std::move(hosts));
}

SchedulerThreads::SchedulerThreads(std::unique_ptr<detail::ThreadHosts> hosts) noexcept
    : hosts_(std::move(hosts)) {}
SchedulerThreads::SchedulerThreads(SchedulerThreads&&) noexcept = default;

SchedulerThreads& SchedulerThreads::operator=(SchedulerThreads&& other) noexcept {
  if (hosts_ != nullptr && this != &other) stop(TimePoint());
  hosts_ = std::move(other.hosts_);
  return *this;
}

// Before the pointer is cleared, as running work may still use this object.
SchedulerThreads::~SchedulerThreads() {
  if (hosts_ != nullptr) stop(TimePoint());
}

std::size_t SchedulerThreads::size() const noexcept { return hosts_->all.size(); }

std::optional<std::size_t> SchedulerThreads::current_index() const noexcept {
  const auto found = std::ranges::find_if(hosts_->all, &detail::ThreadHost::is_current);
  if (found == hosts_->all.end()) return std::nullopt;
  return static_cast<std::size_t>(found - hosts_->all.begin());
}

Result<void> SchedulerThreads::run_erased(std::size_t index, FunctionRef<void()> work,
                                          Deadline deadline) const {
  if (index >= size()) {
    return Error(std::errc::invalid_argument, "run on another scheduler")
        .with_reason("none has that index")
        .with_limit(size() - 1);
  }
  return hosts_->all[index].run(work, deadline);
}

bool SchedulerThreads::wait_until_stopped() const noexcept {
  return hosts_->is_stopping() && !current_index() && hosts_->stop({});
}

Result<void> SchedulerThreads::stop(Deadline drain_deadline) { return hosts_->stop(drain_deadline); }

}  // namespace mt
