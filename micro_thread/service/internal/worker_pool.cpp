#include <micro_thread/service/internal/worker_pool.h>

#include <micro_thread/base/internal/report.h>
#include <micro_thread/context/internal/checkers.h>
#include <micro_thread/sched/task.h>

namespace mt::detail {

WorkerPool::WorkerPool(Placement placement, std::size_t workers, const ServicesOptions& options,
                       std::shared_ptr<ServiceNames> names)
    : placement_(placement), options_(options), names_(std::move(names)), queue_(workers, options) {
  while (turns_.size() < workers) turns_.emplace_back(Scope::Kind::independent);
  if (options.wake == WakePolicy::frugal) options_.workers.scheduler.idle_spin = Duration::zero();
}

Result<void> WorkerPool::start_threads(std::string_view name, const std::vector<int>& cpus) {
  for (std::size_t worker = 0; worker < cpus.size(); ++worker) {
    const std::string thread_name =
        placement_ == Placement::shared ? fmt::format("{}-{}", name, worker) : std::string(name);
    auto thread = SchedulerThread::start(thread_name, cpus[worker], options_.workers.scheduler,
                                         [this, worker] { serve(worker); });
    if (!thread) return thread.error();
    threads_.push_back(std::move(*thread));
  }
  if (placement_ != Placement::shared) return {};
  Result<std::thread> timekeeper = start_own_thread("mt-timers", any_cpu, [this] { queue_.keep_time(); });
  if (!timekeeper) return timekeeper.error();
  timekeeper_ = std::move(*timekeeper);
  return {};
}

Result<void> WorkerPool::start_here() {
  Result<void> started = spawn_detached(
      [self = shared_from_this()] {
        self->serve(0);
        self->turns_[0].join();
        self->left_main_.open();
      },
      {.name = "services"});
  if (!started) left_main_.open();
  return started;
}

void WorkerPool::serve(std::size_t worker) {
  if (auto started = start_claimer(worker); !started) {
    warn(fmt::format("a worker has no micro-thread to spare, so its handlers cannot overlap: {}",
                     started.error()));
    claim_and_run(worker);
  }
  if (placement_ == Placement::shared) {
    cancelled_.wait({}, "host services");
  } else {
    queue_.keep_time();
    cancel();  // Its scheduler may be stopping before the Services.
  }
  turns_[worker].cancel();
}

Result<void> WorkerPool::start_claimer(std::size_t worker) {
  const auto run = [](void* self, std::size_t index) {
    static_cast<WorkerPool*>(self)->claim_and_run(index);
  };
  return turns_[worker].start({run, this, worker}, {.name = "idle worker"});
}

// The micro-thread that claims a service runs its turn itself, so no service is claimed and then left to
// wait. It queues a successor first, which gets to claim as soon as the turn parks or ends.
void WorkerPool::claim_and_run(std::size_t worker) noexcept {
  Scheduler& scheduler = *Scheduler::current();
  scheduler.leave_parent();
  if (!scheduler.running_alone()) scheduler.yield();  // Turns that have been woken go before a new one.
  while (Runnable* claimed = queue_.claim(worker)) {
    const bool has_successor = start_claimer(worker).has_value();
    auto& service = static_cast<ServiceCore&>(*claimed);
    const ReadyQueue::Next next = service.take_turn(options_, names_.get());
    scheduler.running().clock.reset();
    scheduler.check_at_next_switch();
    queue_.end_turn(service, next, service.next_alarm());
    if (next == ReadyQueue::Next::end) remove(service);
    if (has_successor && !queue_.has_quit()) return;  // After the quit, the successor may have left.
    scheduler.yield();
  }
}

Result<void> WorkerPool::add(const std::shared_ptr<ServiceCore>& service) {
  const std::lock_guard lock(mutex_);
  if (refusing_) return Error(Errc::closed, "spawn", service->mailbox()->name());
  if (auto named = names_->add(service); !named) return named;
  service->keep_alive = service;
  services_.push_back(*service);
  service->begin(queue_);
  return {};
}

void WorkerPool::remove(ServiceCore& service) noexcept {
  std::shared_ptr<ServiceCore> last_hold;
  bool drained = false;
  {
    const std::lock_guard lock(mutex_);
    names_->remove(service);
    service.Link<WorkerPool>::unlink();
    last_hold = std::move(service.keep_alive);
    refusing_ = refusing_ || placement_ == Placement::dedicated;
    drained = refusing_ && services_.empty();
  }
  service.ended().open();
  if (drained) drained_.open();
  if (placement_ == Placement::dedicated) queue_.quit();
}

std::vector<std::shared_ptr<ServiceCore>> WorkerPool::services() {
  std::vector<std::shared_ptr<ServiceCore>> all;
  const std::lock_guard lock(mutex_);
  for (const ServiceCore& service : services_) all.push_back(service.keep_alive);
  return all;
}

bool WorkerPool::has_ended() const noexcept {
  return std::ranges::all_of(threads_, [](const auto& thread) { return thread->has_ended(); });
}

void WorkerPool::refuse() {
  {
    const std::lock_guard lock(mutex_);
    refusing_ = true;
  }
  const auto left = services();
  if (left.empty()) drained_.open();
  for (const auto& service : left) service->mailbox()->close();
}

void WorkerPool::cancel() {
  refuse();
  for (const auto& service : services()) {
    service->ask_to_exit();
    queue_.make_ready(*service);
  }
  queue_.quit();
  cancelled_.open();
}

void WorkerPool::join() {
  if (placement_ == Placement::main) {
    const Shield shield;
    if (!services().empty() && !left_main_.wait(options_.workers.scheduler.stop_timeout, "stop services")) {
      for (const auto& service : services())
        warn(fmt::format("service \"{}\" was cancelled but has not ended",
                         printable(service->mailbox()->name())));
    }
    return;
  }
  threads_.clear();
  if (timekeeper_.joinable()) timekeeper_.join();
  // Their turns were abandoned, so their handlers must stay, but their callers need not wait.
  for (const auto& service : services()) {
    service->abandon();
    queue_.retire(*service);
    remove(*service);
    service->keep_alive = service;
    note_immortal(service.get());
  }
}

}  // namespace mt::detail
