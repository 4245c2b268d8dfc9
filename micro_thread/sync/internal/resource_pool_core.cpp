#include <micro_thread/sync/internal/resource_pool_core.h>

#include <micro_thread/base/internal/report.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/task.h>

namespace mt::detail {
namespace {

constexpr const char* take_step = "wait for a resource of";

}  // namespace

Error ResourcePoolCore::failure(std::error_code code) const noexcept {
  return {code, take_step, options_.name};
}

std::size_t ResourcePoolCore::size() const noexcept {
  return stats_.in_use + stats_.idle + stats_.making + destroying_;
}

bool ResourcePoolCore::belongs_to_another() const noexcept {
  const Scheduler* owner = scheduler_.load(std::memory_order_acquire);
  return owner != nullptr && owner != Scheduler::current();
}

bool ResourcePoolCore::is_reachable() const noexcept {
  const Scheduler* owner = scheduler_.load(std::memory_order_acquire);
  if (owner == nullptr || owner == Scheduler::current()) return true;
  check(owner->is_gone(), "a ResourcePool or its Lease was used from outside its own scheduler");
  return false;
}

Result<void> ResourcePoolCore::bind(Scheduler& scheduler) {
  if (scheduler_.load(std::memory_order_relaxed) == &scheduler) return {};
  if (Scheduler* none = nullptr; !scheduler_.compare_exchange_strong(none, &scheduler)) {
    return Error(Errc::wrong_scheduler, "use a resource pool")
        .with_reason("each scheduler needs its own; see App::per_worker");
  }
  Result<void> started = spawn_detached([self = shared_from_this()] { self->keep(); }, {options_.name});
  if (!started) scheduler_ = nullptr;
  return started;
}

Result<PooledResource*> ResourcePoolCore::take(Deadline deadline) {
  const Result<void> begun = begin_timed_wait(deadline, take_step);
  if (!begun) return belongs_to_another() ? begun.error() : failure(begun.error().code());
  Scheduler& scheduler = *Scheduler::current();
  Caller caller;
  caller.thread = &scheduler.running();
  while (true) {
    if (scheduler.is_stopping() && !belongs_to_another()) return make_for_clean_up(deadline);
    if (auto bound = bind(scheduler); !bound) return bound.error();
    if (closed_) return failure(Errc::closed);
    if (idle_.empty()) {
      const Result<void> served = wait(caller, deadline);
      if (served.failed_with(Errc::cancelled) && scheduler.is_stopping() && !caller.thread->sees_cancel())
        continue;
      if (!served) return served.error();
    } else {
      caller.outcome = {.resource = &idle_.back()};
      caller.outcome.resource->unlink();
      --stats_.idle;
      ++stats_.in_use;
    }
    PooledResource& resource = *caller.outcome.resource;
    if (caller.outcome.is_new && !closed_ && resource.generation == generation_) return &resource;
    if (caller.ticket == 0) caller.ticket = ++tickets_;  // It keeps its place if the check fails.
    if (passes_check(resource, deadline)) {
      ++stats_.reused;
      return &resource;
    }
    // A caller whose time is up would fail the check of every idle resource in turn.
    if (caller.thread->sees_cancel()) return failure(Errc::cancelled);
    if (std::min<Deadline>(deadline, caller.thread->deadline).passed()) return failure(Errc::timed_out);
  }
}

// A stop has cancelled the keeper and any maker, so only a shielded caller gets this far.
Result<PooledResource*> ResourcePoolCore::make_for_clean_up(Deadline deadline) {
  if (closed_) return failure(Errc::closed);
  if (stats_.in_use >= options_.max_size) return failure(Errc::full).with_limit(options_.max_size);
  const DeadlineScope limit(std::min<Deadline>(deadline, options_.make_timeout));
  std::unique_ptr<std::size_t, void (*)(std::size_t*)> place(&++stats_.in_use,
                                                             [](std::size_t* count) { --*count; });
  Result<std::unique_ptr<PooledResource>> made = make_();
  ++(made ? stats_.made : stats_.failed);
  if (!made) return made.error();
  std::ignore = place.release();
  (*made)->pool = shared_from_this();
  (*made)->generation = generation_ - 1;  // So that it is destroyed when it comes back.
  return made->release();
}

bool ResourcePoolCore::passes_check(PooledResource& resource, Deadline deadline) {
  const auto is_current = [&] { return !closed_ && resource.generation == generation_; };
  bool is_healthy = is_current();
  if (is_healthy && check_) {
    const TimePoint time = now();
    try {
      const DeadlineScope limit(std::min<Deadline>(deadline, saturating_add(time, options_.make_timeout)));
      is_healthy = check_(resource, time - resource.idle_since) && is_current();
    } catch (...) {
      end_lease(resource, PooledResource::Ending::discard);
      throw;
    }
  }
  if (!is_healthy) end_lease(resource, PooledResource::Ending::discard);
  return is_healthy;
}

Result<void> ResourcePoolCore::wait(Caller& caller, Deadline deadline) {
  static constexpr Subject::Kind named_pool{WaitClass::pool, [](const void* pool, WaitText& text) {
                                              text.subject =
                                                  static_cast<const ResourcePoolCore*>(pool)->options_.name;
                                            }};
  if (caller.ticket == 0) {
    const std::size_t room = options_.max_size - std::min(stats_.in_use, options_.max_size);
    if (stats_.waiting >= room && stats_.waiting - room >= options_.max_waiters) {
      ++stats_.refused;
      return failure(Errc::full).with_reason("see max_waiters").with_limit(options_.max_waiters);
    }
    caller.ticket = ++tickets_;
  }
  ++stats_.waits;
  caller.outcome = {};
  join_line(caller);
  start_makers();
  Wake wake = Wake::ready;
  while (caller.linked() && wake == Wake::ready)
    wake = Scheduler::current()->park(deadline.time(), take_step, {&named_pool, this});
  if (caller.linked()) answer(caller, {});
  if (caller.outcome.exception) std::rethrow_exception(caller.outcome.exception);
  if (caller.outcome.error) return *caller.outcome.error;
  if (caller.thread->sees_cancel()) wake = Wake::cancelled;
  if (wake == Wake::ready) return {};
  // It was served as it gave up. The resource is untouched, so the next in line gets it.
  if (caller.outcome.resource != nullptr) offer(*caller.outcome.resource, caller.outcome.is_new);
  ++stats_.gave_up;
  return wake_error(wake, take_step).with_peer(options_.name);
}

void ResourcePoolCore::join_line(Caller& caller) noexcept {
  ++stats_.waiting;
  if (line_.empty() || line_.back().ticket < caller.ticket) return line_.push_back(caller);
  List<Caller, Caller> ordered;
  while (line_.front().ticket < caller.ticket) ordered.push_back(*line_.pop_front());
  ordered.push_back(caller);
  ordered.splice(line_);
  line_.splice(ordered);
}

void ResourcePoolCore::answer(Caller& caller, Outcome outcome) noexcept {
  caller.unlink();
  --stats_.waiting;
  caller.outcome = std::move(outcome);
  Scheduler::current()->wake(*caller.thread);
}

void ResourcePoolCore::fail_all(Errc code) noexcept {
  while (!line_.empty()) answer(line_.front(), {.error = failure(code)});
}

void ResourcePoolCore::start_makers() noexcept {
  const Job job{[](void* self, std::size_t) { static_cast<ResourcePoolCore*>(self)->make_one(); }, this};
  while (stats_.making < stats_.waiting && size() < options_.max_size) {
    if (const Result<void> started = makers_.start(job, {"make a resource"})) {
      ++stats_.making;
    } else {
      ++stats_.failed;
      answer(line_.back(), {.error = started.error()});
    }
  }
}

void ResourcePoolCore::make_one() noexcept {
  Scheduler::current()->leave_parent();
  const std::uint64_t generation = generation_;
  Outcome outcome;
  try {
    const DeadlineScope limit(options_.make_timeout);
    Result<std::unique_ptr<PooledResource>> made = closed_ ? failure(Errc::closed) : make_();
    if (made) {
      outcome.resource = made->release();
    } else {
      outcome.error = made.error();
    }
  } catch (...) {
    outcome.exception = std::current_exception();
  }
  --stats_.making;
  if (PooledResource* resource = outcome.resource) {
    resource->pool = shared_from_this();
    resource->generation = generation;
    resource->idle_since = now();
    ++stats_.made;
    ++stats_.in_use;
    return offer(*resource, true);
  }
  ++stats_.failed;
  if (stats_.waiting > stats_.making) {  // Otherwise every waiter still has a maker at work for it.
    answer(line_.front(), std::move(outcome));
  } else if (outcome.exception && !closed_) {
    warn(fmt::format("making a resource of {} threw: {}", printable(options_.name),
                     describe(outcome.exception)));
  }
  start_makers();
}

void ResourcePoolCore::end_lease(PooledResource& resource, PooledResource::Ending ending) noexcept {
  if (!is_reachable()) return;
  Scheduler* scheduler = Scheduler::current();
  resource.idle_since = now();
  const bool was_interrupted =
      ending == PooledResource::Ending::discard_if_interrupted &&
      (std::uncaught_exceptions() != 0 ||
       (scheduler != nullptr &&
        (scheduler->running().cancelled || scheduler->running().deadline <= resource.idle_since)));
  if (ending != PooledResource::Ending::discard && !was_interrupted) return offer(resource, false);
  ++stats_.discarded;
  --stats_.in_use;
  destroy(resource);
}

// The resource counts as in use.
void ResourcePoolCore::offer(PooledResource& resource, bool is_new) noexcept {
  const bool is_stale = closed_ || resource.generation != generation_;
  if (is_stale || stats_.in_use + stats_.idle > options_.max_size) {
    ++(is_stale ? stats_.discarded : stats_.expired);
    --stats_.in_use;
    return destroy(resource);
  }
  if (!line_.empty()) return answer(line_.front(), {.resource = &resource, .is_new = is_new});
  --stats_.in_use;
  ++stats_.idle;
  idle_.push_back(resource);
  last_return_ = resource.idle_since;
  if (!keeper_has_timer_) wake_keeper();
  if (stats_.idle > options_.max_idle) {
    ++stats_.expired;
    destroy_oldest_idle();
  }
}

// It may end this object's life, unless the caller holds a reference.
void ResourcePoolCore::destroy(PooledResource& resource) noexcept {
  const std::shared_ptr<ResourcePoolCore> self = std::move(resource.pool);
  ++destroying_;
  delete &resource;
  --destroying_;
  start_makers();
}

void ResourcePoolCore::destroy_oldest_idle() noexcept {
  --stats_.idle;
  destroy(*idle_.pop_front());
}

void ResourcePoolCore::clear() noexcept {
  ++generation_;
  while (!idle_.empty() && idle_.front().generation != generation_) {
    ++stats_.discarded;
    destroy_oldest_idle();
  }
}

Result<void> ResourcePoolCore::configure(const ResourcePoolOptions& options) {
  constexpr const char* step = "configure the pool";
  if (options.max_size == 0 || options.idle_timeout <= Duration::zero() ||
      options.make_timeout <= Duration::zero()) {
    return Error(std::errc::invalid_argument, step, options.name)
        .with_reason("max_size, idle_timeout and make_timeout must be positive");
  }
  if (!make_)
    return Error(std::errc::invalid_argument, step, options.name).with_reason("it has no make function");
  options_ = options;
  wake_keeper();
  start_makers();
  while (stats_.idle > options_.max_idle ||
         (stats_.idle != 0 && stats_.in_use + stats_.idle > options_.max_size)) {
    ++stats_.expired;
    destroy_oldest_idle();
  }
  return {};
}

void ResourcePoolCore::close() noexcept {
  closed_ = true;
  fail_all(Errc::closed);
  wake_keeper();
  makers_.cancel();
  clear();
  // What `make` borrows may die with the handle.
  if (makers_.size() != 0 && Scheduler::current()->may_park() && makers_.member_above_caller() == nullptr)
    makers_.join();
}

void ResourcePoolCore::wake_keeper() noexcept {
  if (parked_keeper_ != nullptr) Scheduler::current()->wake(*parked_keeper_);
}

void ResourcePoolCore::keep() noexcept {
  static constexpr Subject::Kind counts{WaitClass::other, [](const void* object, WaitText& text) {
                                          const auto& pool = *static_cast<const ResourcePoolCore*>(object);
                                          text.subject = fmt::format(
                                              "{} ({} of {} in use, {} idle, {} being made, {} waiting)",
                                              pool.options_.name, pool.stats_.in_use, pool.options_.max_size,
                                              pool.stats_.idle, pool.stats_.making, pool.stats_.waiting);
                                        }};
  Scheduler& scheduler = *Scheduler::current();
  scheduler.leave_parent();
  while (!closed_ && !scheduler.running().sees_cancel()) {
    // The timer stays while resources come and go, so that a busy pool does not wake this at each return.
    const TimePoint expiry =
        saturating_add(idle_.empty() ? last_return_ : idle_.front().idle_since, options_.idle_timeout);
    keeper_has_timer_ = expiry > now();
    if (!keeper_has_timer_ && !idle_.empty()) {
      ++stats_.expired;
      destroy_oldest_idle();
      continue;
    }
    parked_keeper_ = &scheduler.running();
    scheduler.park(keeper_has_timer_ ? expiry : TimePoint::max(), "keep the pool", {&counts, this});
    parked_keeper_ = nullptr;
  }
  // Resources may belong to the scheduler, so none stays for a later one.
  do {
    fail_all(Errc::cancelled);
    makers_.close();
    clear();
  } while (!line_.empty() || !idle_.empty() || makers_.size() != 0);
  ++generation_;
  scheduler_.store(nullptr, std::memory_order_release);
}

}  // namespace mt::detail
