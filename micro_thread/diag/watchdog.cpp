#include <micro_thread/diag/watchdog.h>

#include <fmt/ranges.h>
#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/base/internal/fork_epoch.h>
#include <micro_thread/base/internal/own_thread.h>
#include <micro_thread/base/internal/report.h>
#include <micro_thread/context/internal/checkers.h>
#include <micro_thread/diag/internal/hold.h>

#include <condition_variable>
#include <map>

namespace mt {

using namespace detail;

namespace {

// Looks are counted, not timed, so that a pause of the whole process is no stall.
constexpr int looks_per_stall = 4;
constexpr std::size_t frames_reported = 12;

}  // namespace

class Watchdog::State {
 public:
  explicit State(const WatchdogOptions& options) noexcept : options_(options) {}

  void run() noexcept {
    std::unique_lock<std::mutex> lock(mutex_);
    while (!stop_.wait_for(lock, options_.threshold / looks_per_stall, [this] { return stopping_; })) {
      try {
        look();
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): there is the next look
      }
    }
  }

  void stop() noexcept {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    stop_.notify_one();
    thread.join();
  }

  std::thread thread;
  const unsigned epoch = fork_epoch();

 private:
  struct Watched {
    std::uint64_t pulse = 1;
    int looks = 0;
    TimePoint since;
    TimePoint quiet_until;
    bool awaits_report = false;
    std::uint64_t unreported = 0;
  };

  void look() {
    std::map<std::shared_ptr<Listing>, Watched> earlier = std::exchange(watched_, {});
    for (const std::shared_ptr<Listing>& scheduler : Listing::all()) {
      Watched& watched = watched_[scheduler] = earlier[scheduler];
      const std::uint64_t pulse = pulse_of(*scheduler);
      if (std::exchange(watched.pulse, pulse) != pulse || pulse % 2 != 0) {
        watched.looks = 0;
        watched.since = now();
        if (std::exchange(watched.awaits_report, false)) ++watched.unreported;
      } else if (watched.looks < looks_per_stall && ++watched.looks == looks_per_stall) {
        ++scheduler->stalls;
        watched.awaits_report = true;
      }
      if (watched.awaits_report && now() >= watched.quiet_until) report(*scheduler, watched);
    }
  }

  void report(const Listing& scheduler, Watched& watched) const {
    const TimePoint time = now();
    Symbols symbols;
    std::optional<Hold> hold = examine_hold(scheduler, watched.pulse, symbols);
    if (!hold) return;
    watched.awaits_report = false;
    watched.quiet_until = saturating_add(time, options_.report_every);
    std::string line =
        fmt::format("the scheduler \"{}\" has been held for {} by {}", printable(scheduler.name()),
                    duration_text(time - watched.since), hold->holder);
    if (watched.unreported != 0)
      line += fmt::format("; {} earlier stalls went unreported", std::exchange(watched.unreported, 0));
    hold->backtrace.resize(std::min(hold->backtrace.size(), frames_reported));
    if (!hold->backtrace.empty()) line += fmt::format("; in {}", fmt::join(hold->backtrace, " < "));
    warn(printable(line));
  }

  WatchdogOptions options_;
  std::map<std::shared_ptr<Listing>, Watched> watched_;
  detail::ThreadMutex mutex_;
  std::condition_variable stop_;
  bool stopping_ = false;
};

Result<Watchdog> Watchdog::start(const WatchdogOptions& options) {
  if (options.threshold < std::chrono::milliseconds(1))
    return Error(std::errc::invalid_argument, "start a watchdog").with_reason("the threshold is under 1 ms");
  auto state = std::make_unique<State>(options);
  Result<std::thread> thread = start_own_thread("mt-watchdog", any_cpu, [own = state.get()] { own->run(); });
  if (!thread) return thread.error();
  state->thread = std::move(*thread);
  return Watchdog(std::move(state));
}

Watchdog::Watchdog(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
Watchdog::Watchdog(Watchdog&&) noexcept = default;

Watchdog& Watchdog::operator=(Watchdog other) noexcept {
  state_.swap(other.state_);
  return *this;
}

Watchdog::~Watchdog() {
  if (state_ == nullptr) return;
  if (state_->epoch == fork_epoch()) {
    state_->stop();
  } else {
    note_immortal(state_.release());  // Its thread is the parent's.
  }
}

}  // namespace mt
