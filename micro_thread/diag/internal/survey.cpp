#include <micro_thread/diag/internal/survey.h>

#include <micro_thread/base/internal/own_thread.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sync/internal/latch.h>

namespace mt::detail {
namespace {

constexpr Duration longest_slice = std::chrono::microseconds(200);

}  // namespace

Result<void> run_apart(const char* what, FunctionRef<void()> work) {
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr) {
    work();
    return {};
  }
  Latch done;
  std::exception_ptr exception;
  Result<std::thread> thread = start_own_thread("mt-report", any_cpu, [&] {
    try {
      work();
    } catch (...) {
      exception = std::current_exception();
    }
    done.open();
  });
  if (!thread) return thread.error();
  const Shield shield;
  scheduler->hold_virtual_time();
  (void)done.wait({}, what);
  scheduler->release_virtual_time();
  thread->join();
  if (exception) std::rethrow_exception(exception);
  return {};
}

Question::State Question::wait(Duration patience) {
  std::unique_lock<std::mutex> lock(mutex_);
  const auto limit = [&] { return saturating_add(last_sign_.load(), patience); };
  while (state_ == State::open && std::chrono::steady_clock::now() < limit())
    settled_.wait_until(lock, limit());
  return state_;
}

bool Question::give_way() {
  if (std::chrono::steady_clock::now() - last_sign_.load() < longest_slice) return true;
  yield();
  last_sign_ = std::chrono::steady_clock::now();
  return !Scheduler::current()->is_stopping();
}

void Question::run(Scheduler& scheduler) noexcept try {
  last_sign_ = std::chrono::steady_clock::now();
  answer(scheduler);
  settle(scheduler.is_stopping() ? State::gone : State::answered);
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it shows as one that does not answer
}

void Question::settle(State state) noexcept {
  const std::lock_guard lock(mutex_);
  state_ = state;
  settled_.notify_one();
}

Duration cpu_time_of(const Listing& scheduler) noexcept {
  timespec used{};
  scheduler.peek([&](const Scheduler& /*alive*/) { ::clock_gettime(scheduler.cpu_clock(), &used); });
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

}  // namespace mt::detail
