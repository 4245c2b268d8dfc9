#pragma once

// Waits on a descriptor that the caller owns, and may close with plain `close`. Each costs a system call.
// Any number of micro-threads may wait on one. An error or a hang-up counts as ready, as does a regular file.
// Closing the descriptor does not wake a waiter, so give it a deadline or cancel it.

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

namespace mt {

/// Parks until a descriptor of your own is readable, or has an error or a hang-up. Closing the descriptor
/// does not wake the waiter, so give it a deadline or cancel it.
[[nodiscard]] Result<void> wait_readable(int fd, Deadline deadline = {});
/// Like `wait_readable`, until it is writable.
[[nodiscard]] Result<void> wait_writable(int fd, Deadline deadline = {});

}  // namespace mt
