#pragma once

// What every hook asks first.

#include <micro_thread/base/internal/thread_local.h>
#include <micro_thread/hook/internal/libc.h>

#pragma GCC visibility push(hidden)

namespace mt::detail::hook {

/// Whether this thread has ever switched hooks on. All that other threads pay for is this load.
inline MT_THREAD_LOCAL bool gate_is_open = false;

/// Of the runtime's own. Nothing may park under one, as its other users would block the thread.
inline MT_THREAD_LOCAL unsigned thread_mutexes_held = 0;

[[nodiscard]] bool may_park_here() noexcept;
[[nodiscard]] bool ask_micro_thread() noexcept;

/// Has this scheduler tell the hooks of each switch, for as long as it has a use for them.
void watch_switches() noexcept;

/// Whether the call is to park where libc would block.
[[nodiscard]] inline bool is_on() noexcept { return gate_is_open && ask_micro_thread(); }

}  // namespace mt::detail::hook

#pragma GCC visibility pop
