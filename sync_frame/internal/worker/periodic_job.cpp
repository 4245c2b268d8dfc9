#include <sync_frame/internal/worker/periodic_job.h>

#include <fcntl.h>
#include <micro_thread/sync/exec_all_task.h>

namespace mt::detail::frame {
namespace {

constexpr Duration between_tries_for_the_lock = std::chrono::milliseconds(10);

/// False only if another process has it.
bool set_record_lock(int fd, short type) noexcept {
  struct flock range{};
  range.l_type = type;
  return ::fcntl(fd, F_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

}  // namespace

void run_periodic_jobs(std::span<const PeriodicJob> jobs, FunctionRef<void(const PeriodicJob&)> run,
                       Event& stopping, int shared_fd) {
  const auto goes_on_after = [&](Deadline time) { return stopping.wait(time).failed_with(Errc::timed_out); };
  while (!set_record_lock(shared_fd, F_WRLCK)) {
    if (!goes_on_after(between_tries_for_the_lock)) return;
  }
  exec_all_task(jobs, [&](const PeriodicJob& job) {
    const auto next_multiple = [period = job.first] {
      const TimePoint time = now();
      return saturating_add(time, period - time.time_since_epoch() % period);
    };
    while (goes_on_after(next_multiple())) run(job);
  });
  set_record_lock(shared_fd, F_UNLCK);
}

}  // namespace mt::detail::frame
