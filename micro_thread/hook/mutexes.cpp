// Mutexes and read-write locks, and so also those of the C++ library. Their callers cannot deal
// with a failure, so neither a cancel nor the micro-thread's deadline ends these waits.

#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/hook/internal/locking.h>
#include <micro_thread/hook/internal/polling.h>

namespace mt::detail::hook {
namespace {

using OnRelock = LockCall::OnRelock;

template <class Lock, auto TryLock, auto ClockLock>
constexpr LockKind kind_of_lock(const char* name, bool is_shared) {
  return {name, is_shared, [](void* lock) { return (libc().*TryLock)(static_cast<Lock*>(lock)); },
          [](void* lock, const timespec* time) {
            return (libc().*ClockLock)(static_cast<Lock*>(lock), CLOCK_MONOTONIC, time);
          }};
}

constexpr LockKind mutex_kind =
    kind_of_lock<pthread_mutex_t, &Libc::pthread_mutex_trylock, &Libc::pthread_mutex_clocklock>(
        "pthread_mutex_lock", false);
constexpr LockKind reader_kind =
    kind_of_lock<pthread_rwlock_t, &Libc::pthread_rwlock_tryrdlock, &Libc::pthread_rwlock_clockrdlock>(
        "pthread_rwlock_rdlock", true);
constexpr LockKind writer_kind =
    kind_of_lock<pthread_rwlock_t, &Libc::pthread_rwlock_trywrlock, &Libc::pthread_rwlock_clockwrlock>(
        "pthread_rwlock_wrlock", false);

/// How long a call may wait.
struct LockPatience {
  bool only_tries = false;
  clockid_t clock = CLOCK_MONOTONIC;
  const timespec* time = nullptr;
};

std::optional<int> take(const LockKind& kind, void* lock, const int& owner, OnRelock on_relock,
                        LockPatience patience, const void* caller) noexcept {
  const std::optional<Deadline> limit =
      patience.time != nullptr ? deadline_at(patience.clock, patience.time) : Deadline();
  if (!limit) return std::nullopt;
  return take_lock({kind, lock, &owner, on_relock, *limit, patience.only_tries, caller});
}

std::optional<int> take(const LockKind& kind, pthread_mutex_t* mutex, LockPatience patience,
                        const void* caller) noexcept {
  const int type = __atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED) & 3;
  const OnRelock on_relock = type == PTHREAD_MUTEX_RECURSIVE    ? OnRelock::succeeds
                             : type == PTHREAD_MUTEX_ERRORCHECK ? OnRelock::fails
                                                                : OnRelock::blocks;
  return take(kind, mutex, mutex->__data.__owner, on_relock, patience, caller);
}

std::optional<int> take(const LockKind& kind, pthread_rwlock_t* lock, LockPatience patience,
                        const void* caller) noexcept {
  return take(kind, lock, lock->__data.__cur_writer, OnRelock::fails, patience, caller);
}

int owner_in(const pthread_mutex_t* mutex) noexcept {
  return __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED);
}
int owner_in(const pthread_rwlock_t* /*lock*/) noexcept { return 0; }

template <auto Plain, class Lock, class... Time>
[[gnu::noinline]] int take_past_gate(const LockKind& kind, LockPatience patience, const void* caller,
                                     Lock* lock, Time... time) noexcept {
  if constexpr (std::same_as<Lock, pthread_mutex_t>) {
    if (ThreadMutex::is_marked(*lock)) {
      const int result = (libc().*Plain)(lock, time...);
      thread_mutexes_held += result == 0 ? 1 : 0;
      return result;
    }
  }
  const bool is_plain = !has_new_holds() && !may_be_listed(lock) && owner_in(lock) == 0 && !is_on();
  const std::optional<int> result = is_plain ? std::nullopt : take(kind, lock, patience, caller);
  return result ? *result : (libc().*Plain)(lock, time...);
}

template <auto Plain, class Lock, class... Time>
[[gnu::always_inline]] inline int hooked(const LockKind& kind, LockPatience patience, Lock* lock,
                                         Time... time) noexcept {
  if (!gate_is_open) return (libc().*Plain)(lock, time...);
  return take_past_gate<Plain>(kind, patience, __builtin_return_address(0), lock, time...);
}

}  // namespace

extern "C" {

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return hooked<&Libc::pthread_mutex_lock>(mutex_kind, {}, mutex);
}
int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  return hooked<&Libc::pthread_mutex_trylock>(mutex_kind, {true}, mutex);
}
int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* time) noexcept {
  return hooked<&Libc::pthread_mutex_timedlock>(mutex_kind, {false, CLOCK_REALTIME, time}, mutex, time);
}
int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock, const timespec* time) noexcept {
  return hooked<&Libc::pthread_mutex_clocklock>(mutex_kind, {false, clock, time}, mutex, clock, time);
}
int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  if (ThreadMutex::is_marked(*mutex)) {
    thread_mutexes_held -= thread_mutexes_held != 0 ? 1 : 0;
  } else if (has_new_holds() || may_be_listed(mutex)) {
    return unlock_listed(mutex, libc().pthread_mutex_unlock);
  }
  return libc().pthread_mutex_unlock(mutex);
}

int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  return hooked<&Libc::pthread_rwlock_rdlock>(reader_kind, {}, lock);
}
int pthread_rwlock_tryrdlock(pthread_rwlock_t* lock) noexcept {
  return hooked<&Libc::pthread_rwlock_tryrdlock>(reader_kind, {true}, lock);
}
int pthread_rwlock_timedrdlock(pthread_rwlock_t* lock, const timespec* time) noexcept {
  return hooked<&Libc::pthread_rwlock_timedrdlock>(reader_kind, {false, CLOCK_REALTIME, time}, lock, time);
}
int pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock, const timespec* time) noexcept {
  return hooked<&Libc::pthread_rwlock_clockrdlock>(reader_kind, {false, clock, time}, lock, clock, time);
}
int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  return hooked<&Libc::pthread_rwlock_wrlock>(writer_kind, {}, lock);
}
int pthread_rwlock_trywrlock(pthread_rwlock_t* lock) noexcept {
  return hooked<&Libc::pthread_rwlock_trywrlock>(writer_kind, {true}, lock);
}
int pthread_rwlock_timedwrlock(pthread_rwlock_t* lock, const timespec* time) noexcept {
  return hooked<&Libc::pthread_rwlock_timedwrlock>(writer_kind, {false, CLOCK_REALTIME, time}, lock, time);
}
int pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock, const timespec* time) noexcept {
  return hooked<&Libc::pthread_rwlock_clockwrlock>(writer_kind, {false, clock, time}, lock, clock, time);
}
int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept {
  if (!has_new_holds() && !may_be_listed(lock)) return libc().pthread_rwlock_unlock(lock);
  return unlock_listed(lock, libc().pthread_rwlock_unlock);
}

}  // extern "C"

}  // namespace mt::detail::hook
