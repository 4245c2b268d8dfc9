#pragma once

// Between the classic interface's milliseconds and errno, and the library's deadlines and errors.

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/error.h>

namespace mt::detail {

inline Deadline deadline_from_ms(int timeout) noexcept {
  return timeout < 0 ? Deadline::never() : Deadline(std::chrono::milliseconds(timeout));
}

/// Sets `errno`. A use after `fork` is also logged, once, as no `errno` could make that cause clear.
void set_errno(const Error& error) noexcept;

}  // namespace mt::detail
