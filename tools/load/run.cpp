#include <load/run.h>

#include <micro_thread/sched/current.h>
#include <micro_thread/sched/run.h>
#include <micro_thread/sync/semaphore.h>

#include <deque>
#include <mutex>
#include <thread>

namespace load {
namespace {

constexpr std::chrono::seconds progress_period{1};

class WorkerThread {
 public:
  WorkerThread(const Plan& plan, std::size_t index, mt::Event& stop, mt::Semaphore& ended)
      : thread_([this, &plan, index, &stop, &ended] {
          try {
            const auto publish = [this](const Tally& tally) {
              const std::lock_guard lock(mutex_);
              tally_ = tally;
            };
            mt::run([&] { publish(run_worker(plan, index, stop, publish)); });
          } catch (...) {
            const std::lock_guard lock(mutex_);
            failure_ = std::current_exception();
            stop.set();
          }
          ended.release();
        }) {}

  void add_to(Tally& sum) {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    sum.merge(tally_);
  }

 private:
  std::mutex mutex_;
  Tally tally_;
  std::exception_ptr failure_;
  std::jthread thread_;  // Last, as it uses the others.
};

}  // namespace

Tally run(const Plan& plan, mt::Event& stop, Progress progress) {
  const mt::Shield only_stop_ends_it;
  mt::Semaphore ended(0);
  std::deque<WorkerThread> workers;
  const auto sum = [&] {
    Tally tally;
    for (WorkerThread& worker : workers) worker.add_to(tally);
    return tally;
  };
  try {
    while (workers.size() < plan.threads) workers.emplace_back(plan, workers.size(), stop, ended);
    mt::TimePoint tick = mt::now() + progress_period;
    for (std::size_t running = plan.threads; running > 0;) {
      if (ended.acquire(tick)) {
        --running;
      } else {
        progress(sum());
        tick = mt::now() + progress_period;
      }
    }
  } catch (...) {
    stop.set();  // Or joining the threads would take the whole run.
    throw;
  }
  return sum();
}

}  // namespace load
