#include <micro_thread/sched/internal/listing.h>

#include <micro_thread/base/internal/per_process.h>
#include <micro_thread/sched/internal/debugger.h>
#include <micro_thread/sched/internal/scheduler.h>
#include <unistd.h>

namespace mt::detail {

struct Listing::All {
  void relink() noexcept {
    DebugEntry** link = &first;
    for (Listing* listing : listings) *std::exchange(link, &listing->entry_.next) = &listing->entry_;
    *link = nullptr;
  }
  void after_fork() noexcept {
    listings.clear();
    relink();
  }

  std::vector<Listing*> listings;
  DebugEntry* first = nullptr;
};

std::vector<std::shared_ptr<Listing>> Listing::all() {
  const PerProcess<All> live;
  std::vector<std::shared_ptr<Listing>> shared;
  shared.reserve(live->listings.size());
  for (Listing* listing : live->listings) shared.push_back(listing->shared_from_this());
  return shared;
}

Listing::Listing(Scheduler& scheduler, MicroThread* const& running, MicroThread* const& newest) noexcept
    : scheduler_(&scheduler), entry_{nullptr, &running, &newest, ::gettid(), {}} {
  ::pthread_getname_np(::pthread_self(), entry_.name.data(), entry_.name.size());
  ::pthread_getcpuclockid(::pthread_self(), &cpu_clock_);
  deliver = [](Letter& self) noexcept { static_cast<Listing&>(self).admit(); };
}

void Listing::enter() {
  const PerProcess<All> live;
  publish_debug_layout(live->first);
  live->listings.push_back(this);
  live->relink();
}

void Listing::leave() noexcept {
  {
    const PerProcess<All> live;
    std::erase(live->listings, this);
    live->relink();
  }
  {
    const std::lock_guard lock(mutex_);
    scheduler_ = nullptr;
  }
  turn_away();
}

std::string Listing::name() const {
  const std::lock_guard lock(mutex_);
  return entry_.name.data();
}

void Listing::set_name(std::string_view name) noexcept {
  const std::lock_guard lock(mutex_);
  entry_.name[name.copy(entry_.name.data(), entry_.name.size() - 1)] = '\0';
}

void Listing::invite(const std::shared_ptr<Visit>& visit) {
  std::unique_lock lock(mutex_);
  if (scheduler_ == nullptr) {
    lock.unlock();
    return visit->on_gone();
  }
  std::erase_if(visits_, [](const auto& earlier) { return earlier.expired(); });  // A stuck one gathers none.
  visits_.push_back(visit);
  if (!std::exchange(is_posted_, true)) scheduler_->inbox().post(*this);
}

std::vector<std::weak_ptr<Visit>> Listing::take_visits() noexcept {
  const std::lock_guard lock(mutex_);
  is_posted_ = false;
  return std::exchange(visits_, {});
}

void Listing::turn_away() noexcept {
  for (const std::weak_ptr<Visit>& waiting : take_visits()) {
    if (const std::shared_ptr<Visit> visit = waiting.lock()) visit->on_gone();
  }
}

void Listing::admit() noexcept {
  const auto host = [](void* self, std::size_t /*index*/) {
    for (const std::weak_ptr<Visit>& waiting : static_cast<Listing*>(self)->take_visits()) {
      if (const std::shared_ptr<Visit> visit = waiting.lock()) visit->run(*Scheduler::current());
    }
  };
  Scheduler& scheduler = *Scheduler::current();
  if (scheduler.is_stopping()) return turn_away();
  if (!scheduler.spawn_inspector({host, this})) (void)take_visits();  // Their owners' patience runs out.
}

}  // namespace mt::detail
