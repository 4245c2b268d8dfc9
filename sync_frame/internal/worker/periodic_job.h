#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/function_ref.h>
#include <micro_thread/sync/event.h>

#include <span>

namespace mt::detail::frame {

using PeriodicJob = std::pair<Duration, std::function<void()>>;

/// Gives each job to `run` at each multiple of its period on the machine's monotonic clock, until `stopping`
/// is set. So a restart or an upgrade neither puts off a run nor adds one.
///
/// It holds a record lock on `shared_fd` meanwhile, which each binary inherits from the one before. So a new
/// binary's jobs start only once the old one's have ended. Closing any copy of that descriptor would drop the
/// lock.
void run_periodic_jobs(std::span<const PeriodicJob> jobs, FunctionRef<void(const PeriodicJob&)> run,
                       Event& stopping, int shared_fd);

}  // namespace mt::detail::frame
