// Condition variables and semaphores. As with a mutex, only their own timeouts end these waits early.

#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/hook/internal/locking.h>
#include <micro_thread/hook/internal/polling.h>

namespace mt::detail::hook {
namespace {

// The attributes of a condition variable are in the low bits of one of its counters.
constexpr unsigned shared_between_processes = 1;
constexpr unsigned on_monotonic_clock = 2;

bool has_attribute(const pthread_cond_t& condition, unsigned bit) noexcept {
  return (__atomic_load_n(&condition.__data.__wrefs, __ATOMIC_RELAXED) & bit) != 0;
}

bool condition_may_park(const pthread_mutex_t& mutex, const void* caller) noexcept {
  return gate_is_open && !ThreadMutex::is_marked(mutex) && !is_allocators(caller) && is_on();
}

[[gnu::noinline]] int parking_condition_wait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                             Deadline limit) noexcept {
  // Another process notifies unseen, so such a wait wakes spuriously, which every caller must allow for.
  constexpr Duration between_spurious_wakes = std::chrono::milliseconds(5);
  const bool is_shared = has_attribute(*condition, shared_between_processes);
  QueuePlace place(condition);
  if (const int refused = ::pthread_mutex_unlock(mutex)) {
    if (place.leave()) QueuePlace::notify(condition, false);
    return refused;
  }
  place.wait(is_shared ? std::min<Deadline>(limit, between_spurious_wakes) : limit, "pthread_cond_wait");
  const bool has_timed_out = !place.leave() && limit.passed();
  const int relocked = ::pthread_mutex_lock(mutex);
  return relocked != 0 ? relocked : has_timed_out ? ETIMEDOUT : 0;
}

// It looks by the clock, as `sem_post` must stay safe in a signal handler.
int parking_semaphore_wait(sem_t* semaphore, Deadline limit) {
  return keeping_errno([&] {
    const Shield uninterruptible;
    int result = 0;
    const int stopped = poll_until(
        "sem_wait", limit, [&] { return (result = ::sem_trywait(semaphore)) == 0 || errno != EAGAIN; });
    return stopped != 0 ? fail_with(stopped) : result;
  });
}

}  // namespace

extern "C" {

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  if (!condition_may_park(*mutex, __builtin_return_address(0)))
    return libc().pthread_cond_wait(condition, mutex);
  return parking_condition_wait(condition, mutex, {});
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* time) {
  if (condition_may_park(*mutex, __builtin_return_address(0))) {
    const clockid_t clock = has_attribute(*condition, on_monotonic_clock) ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    if (const auto limit = deadline_at(clock, time)) return parking_condition_wait(condition, mutex, *limit);
  }
  return libc().pthread_cond_timedwait(condition, mutex, time);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* time) {
  if (condition_may_park(*mutex, __builtin_return_address(0))) {
    if (const auto limit = deadline_at(clock, time)) return parking_condition_wait(condition, mutex, *limit);
  }
  return libc().pthread_cond_clockwait(condition, mutex, clock, time);
}

// libc's comes first, as a micro-thread that is woken may destroy the object. A plain thread may wake too.

int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  const int result = libc().pthread_cond_signal(condition);
  if (may_be_listed(condition)) QueuePlace::notify(condition, false);
  return result;
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  const int result = libc().pthread_cond_broadcast(condition);
  if (may_be_listed(condition)) QueuePlace::notify(condition, true);
  return result;
}

int sem_wait(sem_t* semaphore) {
  return is_on() ? parking_semaphore_wait(semaphore, {}) : libc().sem_wait(semaphore);
}

int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* time) {
  const std::optional<Deadline> limit = is_on() ? deadline_at(clock, time) : std::nullopt;
  return limit ? parking_semaphore_wait(semaphore, *limit) : libc().sem_clockwait(semaphore, clock, time);
}

int sem_timedwait(sem_t* semaphore, const timespec* time) {
  return sem_clockwait(semaphore, CLOCK_REALTIME, time);
}

}  // extern "C"

}  // namespace mt::detail::hook
