#pragma once

// libc's blocking calls, made to park the micro-thread in place of the thread. Link `MicroThread::hook`
// (pkg-config `mt-hook`) into the program itself. Nothing changes until one of these switches them on.
//
// A hooked call gives libc's own result and `errno`. It also fails with ETIMEDOUT at the micro-thread's
// deadline, and with ECANCELED once that is cancelled. Waits on a mutex, a condition variable, a semaphore or
// a thread ignore both.

#include <micro_thread/base/result.h>

#include <optional>

namespace mt {

/// While it lives, switches the hooks on or off for this micro-thread and for the joined children that it
/// spawns, whatever `set_hooks` says. Keep it on the stack.
class [[nodiscard]] HookScope {
 public:
  /// Throws BadResult outside a scheduler, or if `on` and libc's calls do not reach the hooks.
  explicit HookScope(bool on = true);
  HookScope(const HookScope&) = delete;
  HookScope& operator=(const HookScope&) = delete;
  ~HookScope();

 private:
  std::optional<bool> outer_;
};

/// Switches them for every micro-thread of the calling scheduler, until it ends. On a thread that has no
/// scheduler, it is for those that the thread starts later. Fails if libc's calls do not reach the hooks.
[[nodiscard]] Result<void> set_hooks(bool on);

/// Whether the calling micro-thread's calls are hooked. Outside a scheduler, it is what `set_hooks` chose.
[[nodiscard]] bool hooks_active() noexcept;

}  // namespace mt
