// `pthread_once`, and the guards of functions' statics. Whoever runs the initialiser holds the flag as a
// lock.

#include <linux/futex.h>
#include <micro_thread/hook/internal/locking.h>
#include <micro_thread/hook/internal/polling.h>
#include <sys/syscall.h>

#include <bit>
#include <climits>
#include <mutex>

namespace mt::detail::hook {
namespace {

// A guard's first bytes, as the C++ library has them. The compiler's own code tests the first.
static_assert(std::endian::native == std::endian::little);
constexpr std::uint32_t guard_done = 1;
constexpr std::uint32_t guard_busy = 1U << 8U;
constexpr std::uint32_t guard_awaited = 1U << 16U;

bool tracks_initialisers() noexcept { return gate_is_open && Scheduler::current() != nullptr; }

/// Parks for as long as the initialiser does. One that runs on a plain thread is waited for as usual.
void await_parked_initialiser(const void* flag, const char* call) noexcept {
  if (!may_be_listed(flag)) return;
  const auto is_free = [&, is_hooked = is_on()] {
    const Standing standing = standing_of(flag);
    return !standing.is_held_here && !(is_hooked && standing.is_held_elsewhere);
  };
  if (is_free()) return;
  if (!may_park_here()) die_of_deadlock(flag);
  const Shield uninterruptible;
  std::ignore = poll_until(call, {}, is_free);
}

void note_initialiser(const void* flag) noexcept {
  watch_switches();
  note_hold(flag, true);
}

[[gnu::noinline]] int run_once(pthread_once_t* flag, void (*function)()) {
  // `std::call_once` passes its function in these, and others call it while this one is parked.
  const auto pending = std::pair(std::__once_callable, std::__once_call);
  await_parked_initialiser(flag, "pthread_once");
  std::tie(std::__once_callable, std::__once_call) = pending;
  note_initialiser(flag);
  const std::unique_ptr<const void, void (*)(const void*)> held(flag, forget_hold);
  return libc().pthread_once(flag, function);
}

std::atomic_ref<std::uint32_t> word_of(void* guard) noexcept {
  return std::atomic_ref(*static_cast<std::uint32_t*>(guard));
}

// Not passed on to the C++ library, which may have been linked statically, and so left out for these.
bool acquire_guard(void* guard) noexcept {
  const int saved_errno = errno;
  for (std::uint32_t seen = 0; true; seen = 0) {
    if (word_of(guard).compare_exchange_strong(seen, guard_busy)) break;
    if ((seen & guard_done) != 0) return errno = saved_errno, false;
    if (tracks_initialisers()) await_parked_initialiser(guard, "initialise a static");
    if (!word_of(guard).compare_exchange_strong(seen, seen | guard_awaited)) continue;
    // Only for a moment on a scheduler, as an initialiser on another one may go on to park.
    const timespec moment = to_timespec(std::chrono::milliseconds(1));
    ::syscall(SYS_futex, guard, FUTEX_WAIT, seen | guard_awaited, tracks_initialisers() ? &moment : nullptr);
  }
  if (tracks_initialisers()) note_initialiser(guard);
  errno = saved_errno;
  return true;
}

void release_guard(void* guard, std::uint32_t state) noexcept {
  if (gate_is_open) forget_hold(guard);
  if ((word_of(guard).exchange(state) & guard_awaited) != 0) ::syscall(SYS_futex, guard, FUTEX_WAKE, INT_MAX);
}

}  // namespace

extern "C" int pthread_once(pthread_once_t* flag, void (*function)()) {
  constexpr int done = 2;
  if (!gate_is_open || __atomic_load_n(flag, __ATOMIC_RELAXED) == done || !tracks_initialisers())
    return libc().pthread_once(flag, function);
  return run_once(flag, function);
}

// Under names of their own, as the C++ libraries do not agree on the argument's type. Weak, so that a
// sanitizer may keep its own.
// NOLINTBEGIN(misc-use-internal-linkage)
[[gnu::weak]] int guard_acquire(void* guard) noexcept asm("__cxa_guard_acquire");
[[gnu::weak]] void guard_release(void* guard) noexcept asm("__cxa_guard_release");
[[gnu::weak]] void guard_abort(void* guard) noexcept asm("__cxa_guard_abort");
// NOLINTEND(misc-use-internal-linkage)

int guard_acquire(void* guard) noexcept { return acquire_guard(guard) ? 1 : 0; }
void guard_release(void* guard) noexcept { release_guard(guard, guard_done); }
void guard_abort(void* guard) noexcept { release_guard(guard, 0); }

}  // namespace mt::detail::hook
