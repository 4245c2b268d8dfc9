#include <micro_thread/service/services.h>

#include <micro_thread/base/detail/check.h>
#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/base/internal/census.h>
#include <micro_thread/service/internal/worker_pool.h>

#include <numeric>

namespace mt {

using detail::WorkerPool;
using Pools = std::vector<std::shared_ptr<WorkerPool>>;

namespace {

Result<void> stop_pools(const Pools& pools, Deadline drain_deadline) {
  std::vector<std::shared_ptr<detail::ServiceCore>> services;
  for (const auto& pool : pools) std::ranges::move(pool->services(), std::back_inserter(services));
  const auto posts_dropped = [&] {
    return std::transform_reduce(services.begin(), services.end(), std::uint64_t{0}, std::plus(),
                                 std::mem_fn(&detail::ServiceCore::posts_dropped));
  };
  const std::uint64_t dropped_before = posts_dropped();

  for (const auto& pool : pools) pool->refuse();
  Result<void> drained;
  for (const auto& pool : pools) {
    if (drained) drained = pool->drain(drain_deadline);
  }
  for (const auto& pool : pools) pool->cancel();
  for (const auto& pool : pools) pool->join();
  if (drained && posts_dropped() != dropped_before) {
    return Error(Errc::closed, "drain services").with_reason("posted messages were dropped");
  }
  return drained;
}

}  // namespace

/// The pools, and the names that they share.
class detail::ServiceRuntime {
 public:
  explicit ServiceRuntime(ServicesOptions options) : options_(std::move(options)) {}
  ServiceRuntime(const ServiceRuntime&) = delete;
  ServiceRuntime& operator=(const ServiceRuntime&) = delete;
  ~ServiceRuntime() { stop(TimePoint()); }

  Result<void> start() {
    const Result<std::vector<int>> cpus = plan_cpus(options_.workers);
    if (!cpus) return cpus.error();
    shared_ = make_pool(Placement::shared, cpus->size());
    Result<void> started = shared_->start_threads("mt-services", *cpus);
    if (!started || !in_micro_thread()) return started;
    main_ = make_pool(Placement::main, 1);
    return main_->start_here();
  }

  Result<void> add(const std::shared_ptr<ServiceCore>& service, const ServiceOptions& options) {
    const Error bad(std::errc::invalid_argument, "spawn", service->mailbox()->name());
    if (options.placement == Placement::dedicated) return add_dedicated(service, options.cpu);
    if (options.cpu) return bad.with_reason("only a dedicated service has a CPU");
    if (options.placement == Placement::shared) return shared_->add(service);
    return main_ != nullptr ? main_->add(service)
                            : bad.with_reason("Placement::main needs Services::start inside a scheduler");
  }

  Pools pools() const {
    const std::lock_guard lock(mutex_);
    Pools all;
    std::ranges::copy_if(std::array{shared_, main_}, std::back_inserter(all),
                         [](const auto& pool) { return pool != nullptr; });
    all.insert(all.end(), dedicated_.begin(), dedicated_.end());
    return all;
  }

  Result<void> stop(Deadline drain_deadline) {
    const RunClock* clock = in_micro_thread() ? Scheduler::current()->running().clock.get() : nullptr;
    check(clock == nullptr || clock->owner() != names.get(), "Services were stopped from inside a service");
    if (stopping_.exchange(true)) {
      const Shield shield;
      return stopped_.wait({}, "stop services");
    }
    Result<void> drained = stop_pools(pools(), drain_deadline);
    stopped_.open();
    return drained;
  }

  const std::shared_ptr<ServiceNames> names = std::make_shared<ServiceNames>();

 private:
  std::shared_ptr<WorkerPool> make_pool(Placement placement, std::size_t workers) const {
    return std::make_shared<WorkerPool>(placement, workers, options_, names);
  }

  Result<void> add_dedicated(const std::shared_ptr<ServiceCore>& service, std::optional<int> cpu) {
    const auto cpus = plan_cpus({.count = 1, .cpus = cpu ? std::vector{*cpu} : std::vector<int>()});
    if (!cpus) return cpus.error();
    const auto pool = make_pool(Placement::dedicated, 1);
    Result<void> added = pool->start_threads(service->mailbox()->name(), *cpus);
    Pools over;  // Those whose services have ended are joined here, so that they do not pile up.
    {
      const std::lock_guard lock(mutex_);
      if (added && stopping_) added = Error(Errc::closed, "spawn", service->mailbox()->name());
      if (added) added = pool->add(service);
      (added ? dedicated_ : over).push_back(pool);
      std::erase_if(dedicated_, [&](const auto& other) {
        const bool ended = !stopping_ && other->has_ended();
        if (ended) over.push_back(other);
        return ended;
      });
    }
    stop_pools(over, TimePoint());
    return added;
  }

  ServicesOptions options_;
  std::shared_ptr<WorkerPool> shared_;
  std::shared_ptr<WorkerPool> main_;
  mutable detail::ThreadMutex mutex_;
  Pools dedicated_;
  std::atomic<bool> stopping_{false};
  Latch stopped_;
};

Result<Services> Services::start(const ServicesOptions& options) {
  auto runtime = std::make_unique<detail::ServiceRuntime>(options);
  if (auto started = runtime->start(); !started) return started.error();
  return Services(std::move(runtime));
}

Services::Services(std::unique_ptr<detail::ServiceRuntime> runtime) noexcept : runtime_(std::move(runtime)) {}
Services::Services(Services&&) noexcept = default;

Services& Services::operator=(Services&& other) noexcept {
  if (runtime_ != nullptr && this != &other) stop(TimePoint());
  runtime_ = std::move(other.runtime_);
  return *this;
}

// Before the pointer is cleared, as handlers may still use this object.
Services::~Services() {
  if (runtime_ != nullptr) stop(TimePoint());
}

Result<Services::CorePointer> Services::spawn_erased(std::unique_ptr<detail::Behaviour> behaviour,
                                                     const detail::MessageType& type,
                                                     const std::type_info& type_id,
                                                     const ServiceOptions& options) const try {
  if (options.outbox_capacity == 0)
    return Error(std::errc::invalid_argument, "spawn", options.name).with_reason("outbox_capacity is zero");
  auto mailbox =
      detail::MailboxCore::create(type, options.capacity, options.name.empty() ? "service" : options.name);
  auto service =
      std::make_shared<detail::ServiceCore>(std::move(behaviour), std::move(mailbox), type_id, options);
  if (auto added = runtime_->add(service, options); !added) return added.error();
  if (service->is_named()) detail::Census<detail::ServiceCore>::add(service);
  return service;
} catch (const BadResult& bad) {
  return bad.error();
}

Result<Services::CorePointer> Services::find_erased(std::string_view name,
                                                    const std::type_info& type_id) const {
  CorePointer service = runtime_->names->find(name);
  if (service == nullptr)
    return Error(Errc::not_found, "find", name).with_reason("no service of that name is running");
  if (service->type_id() != type_id)
    return Error(std::errc::invalid_argument, "find", name).with_reason("it takes another type of message");
  return service;
}

std::vector<ServiceStats> Services::stats() const {
  std::vector<ServiceStats> all;
  for (const auto& pool : runtime_->pools()) {
    for (const auto& service : pool->services()) all.push_back(service->stats());
  }
  return all;
}

Result<void> Services::stop(Deadline drain_deadline) { return runtime_->stop(drain_deadline); }

}  // namespace mt
