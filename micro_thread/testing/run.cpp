#include <micro_thread/testing/run.h>

#include <micro_thread/base/detail/check.h>
#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/base/internal/report.h>
#include <micro_thread/diag/internal/hold.h>
#include <micro_thread/diag/tree.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/internal/scheduler.h>
#include <micro_thread/sched/task.h>
#include <micro_thread/sync/event.h>
#include <micro_thread/testing/internal/last_words.h>
#include <unistd.h>

#include <charconv>
#include <condition_variable>
#include <numeric>
#include <thread>

namespace mt::test {
namespace {

using namespace std::chrono_literals;
using detail::Scheduler;

constexpr Duration look_period = 100ms;
constexpr int looks_per_deadlock = 3;  // Another thread has this long to end the silence.
constexpr Duration grace = 2s;

/// The calling thread's micro-threads, or else every scheduler's.
std::string tree_text(bool only_own) {
  std::vector<SchedulerTree> trees = inspect({.stacks = true}).value();
  if (only_own) std::erase_if(trees, [](const SchedulerTree& tree) { return tree.os_thread != ::gettid(); });
  return to_text(trees);
}

/// Watches one run from a thread of its own, in real time, so that it takes no part in the run's order.
class Referee {
 public:
  enum class Finding : std::uint8_t { none, silence, overtime };

  explicit Referee(const Options& options)
      : scheduler_(Scheduler::current()->listing().shared_from_this()),
        thread_([this, options] { watch(options); }) {}
  Referee(const Referee&) = delete;
  Referee& operator=(const Referee&) = delete;
  ~Referee() {
    {
      const std::lock_guard lock(mutex_);
      is_over_ = true;
    }
    over_.notify_one();
    thread_.join();
  }

  Event attention;
  std::atomic<Finding> finding{Finding::none};

 private:
  void watch(const Options& options) {
    const Deadline limit = options.time_limit;
    std::optional<Deadline> last_call;
    std::uint64_t pulse = 0;
    std::unique_lock<std::mutex> lock(mutex_);
    for (int silent = 0; !over_.wait_for(lock, look_period, [this] { return is_over_; });) {
      const std::uint64_t before = std::exchange(pulse, detail::pulse_of(*scheduler_));
      silent = pulse == before && pulse % 2 != 0 ? silent + 1 : 0;
      if (!limit.passed()) {
        // On virtual time, a scheduler sleeps only if it has no timer, or waits for offloaded work.
        if (options.virtual_time && silent == looks_per_deadlock) raise(Finding::silence);
      } else if (!last_call || pulse != before || silent != 0) {
        last_call = grace;
        raise(Finding::overtime);
      } else if (last_call->passed()) {
        detail::die("the test is stuck:\n" + tree_text(false));
      }
    }
  }

  void raise(Finding found) noexcept {
    finding = found;
    attention.set();
  }

  std::shared_ptr<detail::Listing> scheduler_;
  detail::ThreadMutex mutex_;
  std::condition_variable over_;
  bool is_over_ = false;
  std::thread thread_;
};

/// What the body's micro-thread touches. That may outlive the run's first micro-thread.
struct Progress {
  std::optional<detail::LastWords> last_words;
  std::optional<Referee> referee;
  bool has_ended = false;
  std::string exception;
};

/// What has been cancelled, or only spawned, gets a moment to end.
bool others_end(Referee& referee, const Options& options) {
  for (int tries = options.virtual_time ? 1 : 200; tries != 0 && scheduler_stats().micro_threads != 0;
       --tries)
    (void)referee.attention.wait(1ms);  // A sleep would never end beside a loop of `yield`.
  return scheduler_stats().micro_threads == 0;
}

std::string judge(Progress& progress, const Options& options) {
  Referee& referee = *progress.referee;
  while (!progress.has_ended) {
    (void)referee.attention.wait();
    referee.attention.reset();
    const Referee::Finding finding = referee.finding.exchange(Referee::Finding::none);
    if (progress.has_ended) break;
    if (finding == Referee::Finding::overtime)
      return fmt::format("it has not ended within its time_limit of {}:\n{}",
                         detail::duration_text(options.time_limit), tree_text(false));
    if (finding == Referee::Finding::silence && !Scheduler::current()->waits_for_other_threads())
      return "deadlock: every micro-thread waits, and no timer is set:\n" + tree_text(false);
  }
  referee.attention.reset();
  if (!progress.exception.empty()) return "it threw: " + progress.exception;
  return others_end(referee, options) ? "" : "it leaves micro-threads behind:\n" + tree_text(true);
}

}  // namespace

std::vector<std::uint64_t> seeds(const Options& options) {
  std::vector<std::uint64_t> all(std::max(options.runs, 1U));
  std::iota(all.begin(), all.end(), 0);
  const char* variable = std::getenv("MT_TEST_SEED");
  const std::string_view text = variable != nullptr ? variable : "";
  if (text.empty()) return all;
  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error != std::errc() || end != text.data() + text.size())
    throw std::invalid_argument(fmt::format("MT_TEST_SEED must be a whole number, not {:?}", text));
  return {seed};
}

std::string run(std::uint64_t seed, FunctionRef<void()> body, const Options& options) {
  Progress progress;
  const auto play = [&] {
    try {
      body();
    } catch (...) {
      progress.exception = "\"" + detail::describe(std::current_exception()) + "\"";
    }
    progress.has_ended = true;
    progress.referee->attention.set();
  };
  const auto supervise = [&] {
    Scheduler::current()->shuffle(seed);
    progress.last_words.emplace(seed);
    progress.referee.emplace(options);
    spawn_detached(play, {.name = "test"}).value();
    return judge(progress, options);
  };
  return mt::run(
      supervise,
      {.stack_size = options.stack_size, .stop_timeout = 1s, .virtual_time = options.virtual_time});
}

}  // namespace mt::test
