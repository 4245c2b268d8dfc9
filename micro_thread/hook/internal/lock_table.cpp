#include <micro_thread/hook/internal/lock_table.h>

#include <micro_thread/base/detail/check.h>
#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sync/internal/waiter.h>
#include <sys/mman.h>

namespace mt::detail::hook {
namespace {

struct Hold : Link<Hold> {
  const void* lock = nullptr;
  const Scheduler* scheduler = nullptr;
  std::uint64_t micro_thread = 0;
  bool is_shared = false;
};

struct LockTable {
  static constexpr std::size_t chains = 512;

  List<Hold, Hold>& holds_near(const void* lock) noexcept { return holds[place_of(lock) % chains]; }
  List<QueuePlace, QueuePlace>& queue_near(const void* address) noexcept {
    return queues[place_of(address) % chains];
  }

  std::mutex mutex;
  std::array<List<Hold, Hold>, chains> holds;
  std::array<List<QueuePlace, QueuePlace>, chains> queues;
  List<Hold, Hold> spare_holds;
};

constinit LockTable lock_table;

/// A wake-up may allocate, and so come back here from the allocator's unlock.
MT_THREAD_LOCAL bool is_waking = false;

void reset_table() noexcept {
  ThreadMutex::mark(std::construct_at(&lock_table)->mutex);
  for (std::atomic<std::uint32_t>& count : listed) {
    if (count != 0) count = 0;
  }
  new_holds.count = 0;
}

Hold& spare_hold() noexcept {
  constexpr std::size_t batch = 1024;
  if (lock_table.spare_holds.empty()) {
    void* memory =
        ::mmap(nullptr, batch * sizeof(Hold), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(memory != MAP_FAILED, "there is no memory to note who holds a lock");
    for (Hold& hold : std::span(static_cast<Hold*>(memory), batch))
      lock_table.spare_holds.push_back(*std::construct_at(&hold));
  }
  return *lock_table.spare_holds.pop_front();
}

bool is_callers(const Hold& hold) noexcept {
  Scheduler* scheduler = Scheduler::current();
  return scheduler != nullptr && hold.scheduler == scheduler && hold.micro_thread == scheduler->running().id;
}

}  // namespace

void prepare_lock_table() noexcept {
  [[maybe_unused]] static const int registered = [] {
    ThreadMutex::mark(lock_table.mutex);
    return ::pthread_atfork(nullptr, nullptr, reset_table);
  }();
}

void note_hold(const void* lock, bool is_shared) noexcept {
  if (new_holds.count == NewHolds::most) list_holds(false);
  new_holds.locks[new_holds.count] = lock;
  new_holds.are_shared[new_holds.count++] = is_shared;
}

void list_holds(bool micro_thread_has_ended) noexcept {
  const unsigned count = std::exchange(new_holds.count, 0);
  if (count == 0 || micro_thread_has_ended) return;
  Scheduler& scheduler = *Scheduler::current();
  const std::lock_guard guard(lock_table.mutex);
  for (unsigned place = 0; place < count; ++place) {
    Hold& hold = spare_hold();
    hold.lock = new_holds.locks[place];
    hold.scheduler = &scheduler;
    hold.micro_thread = scheduler.running().id;
    hold.is_shared = new_holds.are_shared[place];
    lock_table.holds_near(hold.lock).push_back(hold);
    ++listed[place_of(hold.lock)];
  }
}

void forget_hold(const void* lock) noexcept {
  for (unsigned place = new_holds.count; place-- != 0;) {
    if (new_holds.locks[place] != lock) continue;
    new_holds.locks[place] = new_holds.locks[--new_holds.count];
    new_holds.are_shared[place] = new_holds.are_shared[new_holds.count];
    return;
  }
  if (!may_be_listed(lock) || is_waking) return;
  const std::lock_guard guard(lock_table.mutex);
  Hold* found = nullptr;  // Some programs unlock a mutex that another has locked.
  for (Hold& hold : lock_table.holds_near(lock)) {
    if (hold.lock != lock || (hold.is_shared && !is_callers(hold))) continue;
    found = &hold;
    if (is_callers(hold)) break;
  }
  if (found == nullptr) return;
  found->unlink();
  lock_table.spare_holds.push_back(*found);
  --listed[place_of(lock)];
}

Standing standing_of(const void* lock) noexcept {
  const std::span own = std::span(new_holds.locks).first(new_holds.count);
  Standing standing{.is_mine = std::ranges::find(own, lock) != own.end()};
  if (!may_be_listed(lock) || is_waking) return standing;
  const std::lock_guard guard(lock_table.mutex);
  for (const Hold& hold : lock_table.holds_near(lock)) {
    if (hold.lock != lock) continue;
    const bool is_here = hold.scheduler == Scheduler::current();
    (is_callers(hold) ? standing.is_mine
     : is_here        ? standing.is_held_here
                      : standing.is_held_elsewhere) = true;
  }
  standing.has_queue = QueuePlace::first_of(lock) != nullptr;
  return standing;
}

QueuePlace::QueuePlace(const void* address) noexcept : address_(address), scheduler_(Scheduler::current()) {
  const std::lock_guard guard(lock_table.mutex);
  lock_table.queue_near(address).push_back(*this);
  ++listed[place_of(address)];
}

QueuePlace* QueuePlace::first_of(const void* address, const Scheduler* only) noexcept {
  for (QueuePlace& place : lock_table.queue_near(address)) {
    if (place.address_ != address) continue;
    if (only != nullptr ? place.scheduler_ == only : !place.scheduler_->is_gone()) return &place;
  }
  return nullptr;
}

QueuePlace::Rank QueuePlace::rank() const noexcept {
  const std::lock_guard guard(lock_table.mutex);
  if (first_of(address_) == this) return Rank::first;
  return first_of(address_, scheduler_) == this ? Rank::first_of_its_scheduler : Rank::later;
}

void QueuePlace::wait(Deadline limit, const char* call) noexcept {
  const Shield uninterruptible;
  ObjectLock guard(lock_table.mutex);
  if (!is_woken_) {
    Waiter waiter;
    waiter_ = &waiter;
    waiter.wait(guard, limit.time(), call, Subject::at(address_));
    if (!guard) guard.lock();
    waiter_ = nullptr;
  }
  is_woken_ = false;
}

void QueuePlace::wake() noexcept {
  is_woken_ = is_waking = true;
  if (waiter_ != nullptr) std::exchange(waiter_, nullptr)->grant();
  is_waking = false;
}

void QueuePlace::take_out() noexcept {
  unlink();
  --listed[place_of(address_)];
}

bool QueuePlace::leave() noexcept {
  if (std::exchange(has_left_, true)) return false;
  const std::lock_guard guard(lock_table.mutex);
  if (!linked()) return true;
  const bool was_first = first_of(address_) == this;
  const bool was_first_here = first_of(address_, scheduler_) == this;
  take_out();
  if (!passes_turn) return false;
  if (QueuePlace* next = was_first ? first_of(address_) : nullptr) next->wake();
  if (QueuePlace* next = was_first_here ? first_of(address_, scheduler_) : nullptr) next->wake();
  return false;
}

void QueuePlace::wake_first(const void* address) noexcept {
  if (is_waking) return;
  const std::lock_guard guard(lock_table.mutex);
  if (QueuePlace* first = first_of(address)) first->wake();
}

void QueuePlace::notify(const void* address, bool all) noexcept {
  if (is_waking) return;
  const std::lock_guard guard(lock_table.mutex);
  while (QueuePlace* first = first_of(address)) {
    first->take_out();
    first->wake();
    if (!all) return;
  }
}

}  // namespace mt::detail::hook
