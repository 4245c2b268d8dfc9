#pragma once

// How a hooked micro-thread takes a pthread lock.
//
// Most locks guard a few instructions, and code that takes one, such as an allocator, may not expect to be
// switched out there. So a caller parks at once only for a lock that another micro-thread took into a wait.
// For any other it first blocks the thread, until the holder is seen to sleep or to take long.

#include <micro_thread/hook/internal/gate.h>
#include <micro_thread/hook/internal/lock_table.h>

#include <optional>

#pragma GCC visibility push(hidden)

namespace mt::detail::hook {

/// One way to take one kind of lock, with libc's functions.
struct LockKind {
  const char* name;
  bool is_shared;
  int (*try_lock)(void* lock);
  int (*lock_until)(void* lock, const timespec* monotonic_time);
};

struct LockCall {
  enum class OnRelock : std::uint8_t { blocks, fails, succeeds };

  const LockKind& kind;
  void* lock;
  const int* owner;    ///< Where libc keeps the id of the thread that has it to itself.
  OnRelock on_relock;  ///< What libc does for a thread that has it already.
  Deadline limit;
  bool only_tries;
  const void* caller;  ///< The hook's return address.
};

/// The call's result, or none if it is to go to libc after all.
[[nodiscard]] std::optional<int> take_lock(const LockCall& call) noexcept;

/// For a caller that must not park, when only a neighbour could free the lock.
[[noreturn]] void die_of_deadlock(const void* lock) noexcept;

/// Finds the allocator's library. Call it before the hooks are first on.
void prepare_locking() noexcept;
/// Whether the code at that address is the allocator's, which must never park.
[[nodiscard]] bool is_allocators(const void* code) noexcept;

template <class Lock>
[[gnu::noinline]] int unlock_listed(Lock* lock, int (*unlock)(Lock*)) noexcept {
  forget_hold(lock);
  const int result = unlock(lock);
  if (may_be_listed(lock)) QueuePlace::wake_first(lock);
  return result;
}

}  // namespace mt::detail::hook

#pragma GCC visibility pop
