#include <micro_thread/sync/internal/waiter.h>

#include <micro_thread/base/detail/check.h>
#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/base/internal/exiting.h>
#include <pthread.h>

namespace mt::detail {
namespace {

struct alignas(64) Stripe {
  std::mutex mutex;
};

constexpr unsigned stripe_bits = 8;
constinit std::array<Stripe, 1U << stripe_bits> stripes;

/// Also after a fork, as a thread that held a lock does not exist in the child.
void reset_stripes() noexcept {
  for (Stripe& stripe : stripes) ThreadMutex::mark(std::construct_at(&stripe)->mutex);
}

}  // namespace

ObjectLock lock_object(const void* object) noexcept {
  [[maybe_unused]] static const int registered = [] {
    reset_stripes();
    return ::pthread_atfork(nullptr, nullptr, reset_stripes);
  }();
  const std::uint64_t hash = reinterpret_cast<std::uintptr_t>(object) * 0x9e3779b97f4a7c15U;
  return ObjectLock(stripes[hash >> (64 - stripe_bits)].mutex);
}

Waiter::Waiter() noexcept {
  if (scheduler_ != nullptr) {
    thread_ = &scheduler_->running();
    if (thread_->clock && !scheduler_->options().virtual_time) granted_at_ = TimePoint();
  } else {
    plain_thread_.emplace();
  }
}

void Waiter::grant() noexcept {
  Link<Waiter>::unlink();
  granted_ = true;
  if (plain_thread_) {
    plain_thread_->notify_one();
  } else if (scheduler_ == Scheduler::current()) {
    scheduler_->wake(*thread_);
  } else {
    deliver = [](Letter& letter) noexcept {
      auto& self = static_cast<Waiter&>(letter);
      if (!self.thread_->is_parked()) return;
      self.scheduler_->wake_since(*self.thread_, Wake::ready, self.granted_at_);
      if (self.waker_.kind != Waker::Kind::none) self.thread_->waker = self.waker_;
    };
    if (granted_at_ != TimePoint::max()) granted_at_ = std::chrono::steady_clock::now();
    if (const Scheduler* own = Scheduler::current(); is_tracing() && own != nullptr && !own->in_loop())
      waker_ = {std::chrono::steady_clock::now(), own->listing().os_thread(), Waker::Kind::micro_thread};
    scheduler_->inbox().post(*this);
  }
}

void Waiter::die_orphaned(const char* type) const noexcept {
  die(fmt::format("a {} was destroyed while {} waited on it", type, Description(*thread_).view()));
}

Wake Waiter::block_thread(ObjectLock& lock, TimePoint deadline) noexcept {
  if (!lock) lock.lock();
  if (!plain_thread_->wait_until(lock, deadline, [this] { return granted_; })) {
    Link<Waiter>::unlink();
    return Wake::timed_out;
  }
  lock.unlock();
  return Wake::ready;
}

Wake Waiter::wait(ObjectLock& lock, TimePoint deadline, const char* what, Subject subject) noexcept {
  if (plain_thread_) return block_thread(lock, deadline);
  if (lock) lock.unlock();  // A grant from now on is only delivered once this micro-thread has parked.
  const Wake wake = scheduler_->park(deadline, what, subject);
  if (wake == Wake::ready) return wake;
  lock.lock();
  if (!granted_) {
    Link<Waiter>::unlink();
    return wake;
  }
  lock.unlock();
  scheduler_->inbox().withdraw(*this);  // The grant's letter must not wake a later wait.
  return Wake::ready;
}

void Waiter::wait_uninterruptibly(ObjectLock& lock, const char* what, Subject subject) noexcept {
  if (plain_thread_) {
    block_thread(lock, TimePoint::max());
    return;
  }
  lock.unlock();
  scheduler_->park_uninterruptibly(TimePoint::max(), what, subject);
}

Result<void> wait_in(WaitList& list, ObjectLock& lock, Deadline deadline, const char* what,
                     Subject subject) noexcept {
  Waiter waiter;
  list.push_back(waiter);
  const Wake wake = waiter.wait(lock, deadline.time(), what, subject);
  if (wake != Wake::ready) return wake_error(wake, what);
  if (waiter.is_orphaned()) return Error(Errc::closed, what).with_reason("it was destroyed during the wait");
  return {};
}

bool dies_at_exit(const void* object) noexcept {
  return thread_is_ending() || (Scheduler::current() == nullptr && is_global(object));
}

// The waiter reports it, not the destructor, so that one that will never run again is no error.
void orphan_waiters(WaitList& list, const void* object) noexcept {
  // At exit other threads may still be changing the list. At any other time, nobody may.
  if (thread_is_ending() || list.empty() || dies_at_exit(object)) return;
  const ObjectLock lock = lock_object(object);
  for (Waiter& waiter : list) waiter.mark_orphaned();
  grant_all(list);
}

bool grant_one(WaitList& list) noexcept {
  while (Waiter* waiter = list.pop_front()) {
    if (waiter->is_gone()) continue;
    waiter->grant();
    return true;
  }
  return false;
}

void grant_all(WaitList& list) noexcept {
  WaitList taken;
  taken.splice(list);
  while (grant_one(taken)) {
  }
}

}  // namespace mt::detail
