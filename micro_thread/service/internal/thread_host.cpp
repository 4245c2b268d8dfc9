#include <micro_thread/service/internal/thread_host.h>

#include <micro_thread/sched/current.h>
#include <micro_thread/sched/task.h>

namespace mt::detail {
namespace {
MT_THREAD_LOCAL const ThreadHost* this_host = nullptr;
}  // namespace

Result<void> ThreadHost::start(std::size_t index, int cpu, const SchedulerOptions& options) {
  auto thread = SchedulerThread::start(fmt::format("mt-sched-{}", index), cpu, options, [this] { serve(); });
  if (!thread) {
    drained_.open();
    return thread.error();
  }
  thread_ = std::move(*thread);
  return {};
}

bool ThreadHost::is_current() const noexcept { return this_host == this; }

void ThreadHost::serve() {
  this_host = this;
  const Result<Task<>> taker = spawn([this] { take_jobs(); }, {.name = "jobs"});
  if (!taker) {
    refuse();
    drained_.open();
  }
  cancelled_.wait({}, "host a scheduler");
}

void ThreadHost::take_jobs() {
  const auto note_if_drained = [this] {
    if (running_.empty() && address_.is_closed() && mailbox_.stats().length == 0) drained_.open();
  };
  while (Result<JobPointer> job = mailbox_.receive()) {
    const auto place = running_.insert(running_.end(), std::move(*job));
    const auto end = [this, place, note_if_drained] {
      running_.erase(place);
      note_if_drained();
    };
    if (auto started = spawn_detached([place, end] { (*place)->run(), end(); }); !started) {
      (*place)->finish(started);
      end();
    }
  }
  note_if_drained();
}

Result<void> ThreadHost::run(FunctionRef<void()> work, Deadline deadline) {
  constexpr const char* step = "run on another scheduler";
  deadline = std::min(deadline, current_deadline());
  if (auto running = check_interrupted(); !running) return fail_fairly(running.error().with_step(step));
  if (deadline.passed()) return fail_fairly(Error(Errc::timed_out, step));
  if (is_current()) {
    if (address_.is_closed()) return fail_fairly(Error(Errc::closed, step));
    Scheduler::current()->yield_if_greedy();
    const DeadlineScope scope(deadline);
    work();
    return {};
  }
  const auto job = std::make_shared<RemoteJob>(work, deadline);
  if (auto sent = address_.send(JobPointer(job), deadline); !sent)
    return sent.error().with_step(step).with_peer({});
  return job->await();
}

void ThreadHost::join() noexcept {
  thread_.reset();
  // What is left was never started, or was abandoned and will never run again.
  for (const JobPointer& job : running_)
    job->finish(Error(Errc::cancelled, "run on another scheduler").with_sent());
  running_.clear();
  for (Result<JobPointer> job; !job.failed_with(Errc::closed); job = mailbox_.try_receive()) {
    if (job && *job) (*job)->finish(Error(Errc::closed, "run on another scheduler"));
  }
}

}  // namespace mt::detail
