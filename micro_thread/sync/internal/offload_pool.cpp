#include <micro_thread/sync/internal/offload_pool.h>

#include <micro_thread/base/internal/own_thread.h>
#include <pthread.h>

namespace mt::detail {
namespace {

constexpr auto idle_thread_life = std::chrono::seconds(10);

std::atomic<OffloadPool*> newest_pool{nullptr};

void run_in_context(OffloadJob& job) {
  const RequestScope callers(job.context);
  if (!job.signal_mask) return job.run();
  sigset_t own;
  ::pthread_sigmask(SIG_SETMASK, &*job.signal_mask, &own);
  job.run();
  ::pthread_sigmask(SIG_SETMASK, &own, nullptr);
}

}  // namespace

OffloadPool& OffloadPool::create(const OffloadOptions& options) {
  [[maybe_unused]] static const int registered = ::pthread_atfork(nullptr, nullptr, on_fork_in_child);
  auto* pool = new OffloadPool(options);
  while (!newest_pool.compare_exchange_weak(pool->older_, pool)) {
  }
  return *pool;
}

void OffloadPool::on_fork_in_child() noexcept {
  for (OffloadPool* pool = newest_pool; pool != nullptr; pool = pool->older_)
    std::construct_at(&pool->state_);
}

Result<void> OffloadPool::configure(const OffloadOptions& options) {
  if (options.max_threads == 0)
    return Error::from_errno(EINVAL, "configure a thread pool").with_reason("max_threads is zero");
  const std::lock_guard lock(state_.mutex);
  options_ = options;
  state_.work_arrived.notify_all();
  while (state_.threads < std::min(options_.max_threads, state_.busy + state_.queued)) {
    if (auto started = start_thread(); !started) return started;
  }
  return {};
}

Result<void> OffloadPool::start_thread() {
  Result<std::thread> thread = start_own_thread("mt-offload", any_cpu, [this] { serve(); });
  if (!thread) return thread.error();
  thread->detach();
  ++state_.threads;
  return {};
}

void OffloadPool::serve() noexcept {
  std::unique_lock<std::mutex> lock(state_.mutex);
  const auto surplus = [this] { return state_.threads > options_.max_threads; };
  while (state_.work_arrived.wait_for(lock, idle_thread_life, [&] {
    return state_.queued != 0 || surplus();
  }) && !surplus()) {
    OffloadJob* job = state_.queue.pop_front();
    --state_.queued;
    ++state_.busy;
    lock.unlock();
    run_in_context(*job);
    lock.lock();
    if (job->waiter != nullptr) {
      job->waiter->grant();
    } else {
      lock.unlock();
      delete job;
      lock.lock();
    }
    --state_.busy;
  }
  --state_.threads;
  if (state_.queued != 0) state_.work_arrived.notify_one();  // This thread may have taken a job's signal.
}

Result<void> OffloadPool::enqueue(OffloadJob& job) {
  const std::size_t load = state_.busy + state_.queued;
  if (load >= options_.max_threads && load - options_.max_threads >= options_.max_queued) {
    return Error(Errc::full, "offload").with_limit(options_.max_queued);
  }
  if (load >= state_.threads && state_.threads < options_.max_threads) {
    if (auto started = start_thread(); !started && state_.threads == 0) return started;
  }
  state_.queue.push_back(job);
  ++state_.queued;
  state_.work_arrived.notify_one();
  return {};
}

Result<void> OffloadPool::submit(std::unique_ptr<OffloadJob> job) {
  const std::lock_guard lock(state_.mutex);
  Result<void> queued = enqueue(*job);
  if (queued) (void)job.release();  // NOLINT(bugprone-unused-return-value): the queue owns it now
  return queued;
}

std::unique_ptr<OffloadJob> OffloadPool::withdraw(OffloadJob& job) noexcept {
  const std::lock_guard lock(state_.mutex);
  if (!job.linked()) return nullptr;
  job.unlink();
  --state_.queued;
  return std::unique_ptr<OffloadJob>(&job);
}

Result<void> OffloadPool::run(std::unique_ptr<OffloadJob>& job, Deadline deadline, OnInterrupt on_interrupt) {
  constexpr const char* what = "offload";
  if (auto begun = begin_wait(what); !begun) return begun;
  Scheduler& scheduler = *Scheduler::current();
  if (std::min<Deadline>(deadline, scheduler.running().deadline).passed())
    return Error(Errc::timed_out, what);

  job->context = RequestContext::current();
  job->signal_mask = mask_for_programs_code();
  ObjectLock lock(state_.mutex);
  Waiter waiter;
  job->waiter = &waiter;
  if (auto queued = enqueue(*job); !queued) return queued;

  scheduler.hold_virtual_time();
  Wake wake = waiter.wait(lock, deadline.time(), what);
  if (wake != Wake::ready) {
    if (job->linked()) {
      job->unlink();
      --state_.queued;
    } else if (on_interrupt == OnInterrupt::abandon) {
      job.release()->waiter = nullptr;
    } else {
      waiter.wait_uninterruptibly(lock, what);
      wake = Wake::ready;
    }
  }
  scheduler.release_virtual_time();
  if (wake != Wake::ready) return wake_error(wake, what);
  return {};
}

}  // namespace mt::detail
