#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/sync/detail/offload_job.h>

namespace mt {

/// The bounds of a pool of threads for blocking work.
struct OffloadOptions {
  /// Threads start as they are needed, and end after ten idle seconds.
  std::size_t max_threads = 16;
  /// Work that finds this much waiting for a thread fails with `Errc::full`.
  std::size_t max_queued = 65536;
};

/// Sets the bounds of the process's one pool. Thread-safe.
Result<void> configure_offload(const OffloadOptions& options);

/// Runs blocking or heavy `work` on a pool thread, and parks the caller meanwhile. Returns the value as a
/// Result, or rethrows the exception. The work runs in the caller's RequestContext.
///
/// A deadline or a cancel withdraws work that is still queued. Work that has started is awaited to its end,
/// so it may borrow the caller's stack.
template <class F>
[[nodiscard]] ResultOf<F&> offload(F&& work, Deadline deadline = {}) {
  return detail::run_on<F&>(detail::default_offload_pool(), work, deadline,
                            detail::OnInterrupt::keep_waiting);
}

/// Like `offload`, but a deadline or a cancel also ends the wait for work that has started. That work goes
/// on and its result is dropped, so it must own everything that it uses.
template <class F>
[[nodiscard]] auto offload_abandonable(F&& work, Deadline deadline = {}) {
  return detail::run_on<std::decay_t<F>>(detail::default_offload_pool(), std::forward<F>(work), deadline,
                                         detail::OnInterrupt::abandon);
}

}  // namespace mt
