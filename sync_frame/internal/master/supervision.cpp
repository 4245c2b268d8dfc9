// How the master looks after each worker: its start, its health and its replacement.

#include <sync_frame/internal/master/master.h>

#include <micro_thread/sched/current.h>
#include <sync_frame/internal/log/throttle.h>

namespace mt::detail::frame {
namespace {

using namespace std::chrono_literals;

// Back-off is for a worker that fails to start, or ends by itself within `steady_life`: each such life
// doubles the pause. One that a request may have ended is needed again at once, as the next request may be a
// good one.
constexpr Duration steady_life = 1s;
constexpr Duration shortest_life = 20ms;  // Bounds the rate of forks.
constexpr Duration first_pause = 50ms;
constexpr Duration longest_pause = 5s;

}  // namespace

void Master::supervise(std::size_t index) {
  Post& post = posts_[index];
  WorkerRow& row = resources_.table.rows()[index];
  Duration pause{};
  while (true) {
    const TimePoint born = now();
    const std::uint64_t requests_at_birth = row.counts.requests.get();
    const std::string failure = follow_life(index);
    if (!check_interrupted()) return;
    post.line.reset();
    if (auto* line = inquiry_line(index)) line->reset();
    const bool had_clients = row.counts.requests.get() != requests_at_birth || row.connections != 0;
    resources_.table.clear(index);
    ++row.lives;

    if (phase_ == Phase::starting && start_failure_.empty()) {
      start_failure_ = failure.empty() ? fmt::format("worker {} ended before it served", index) : failure;
      reported_.set();
    }
    if (phase_ == Phase::stopping && start_failure_.empty() && post.has_started && !failure.empty())
      log::error("{}", failure);
    if (phase_ != Phase::serving) return;

    const bool was_asked = std::exchange(post.replaced_at, std::nullopt).has_value();
    const Duration lived = now() - born;
    const bool has_worked = post.has_started && (lived >= steady_life || had_clients);
    if (was_asked || has_worked) pause = was_asked ? Duration() : std::max(shortest_life - lived, Duration());
    log::print(was_asked && failure.empty() ? log::Level::info : log::Level::error,
               "{}; starting another in {} ms",
               failure.empty() ? fmt::format("worker {} has ended", index) : failure, pause / 1ms);
    do {
      (void)stopping_.wait(std::exchange(pause, std::clamp(2 * pause, first_pause, longest_pause)));
      if (phase_ != Phase::serving || !check_interrupted()) return;
    } while (!restart(index));
  }
}

bool Master::restart(std::size_t index) {
  try {
    posts_[index].line.emplace();
    if (auto* line = inquiry_line(index)) *line = std::make_shared<InquiryLine>();
    posts_[index].reloads_at_birth = reloads_;
    launcher_->restart(index);
    return true;
  } catch (const std::exception& error) {
    posts_[index].line.reset();
    if (auto* line = inquiry_line(index)) line->reset();
    log::error("worker {} cannot be replaced yet: {}", index, error.what());
    return false;
  }
}

// Returns at the worker's end, with what went wrong, if anything did.
std::string Master::follow_life(std::size_t index) {
  Post& post = posts_[index];
  ControlLine& line = *post.line;
  if (first_config_->processes) close_workers_ends(index);
  post.silent = post.reported = post.has_started = false;

  const Duration patience = resources_.blueprint.config.get()->timeouts.start;
  const Result<std::string> report = line.wait_for_report(patience + 100ms);  // Its own error says more.
  std::string failure = report.value_or("");
  if (report.failed_with(Errc::timed_out)) {
    failure = fmt::format("worker {} has not started within timeouts.start", index);
    launcher_->kill(index);
  }
  if (phase_ == Phase::starting && start_failure_.empty()) start_failure_ = failure;
  reported_.set();

  post.has_started = line.has_started();
  if (reloads_ != post.reloads_at_birth) line.configure(*resources_.blueprint.config.get());
  if (phase_ != Phase::starting) line.order(phase_ == Phase::serving ? Order::serve : how_to_stop_);

  const std::string end = launcher_->wait(index).value_or("");
  return !failure.empty() || end.empty()
             ? failure
             : fmt::format("worker {} (pid {}) {}", index, launcher_->pid(index), end);
}

void Master::replace(pid_t pid) {
  for (std::size_t index = 0; phase_ == Phase::serving && index < posts_.size(); ++index) {
    Post& post = posts_[index];
    if (!post.line || launcher_->pid(index) != pid || post.replaced_at) continue;
    post.replaced_at = now();
    post.line->order(Order::retire);
    start_minding_hand_over();
  }
}

bool Master::is_alive() const {
  const Duration hang = resources_.blueprint.config.get()->timeouts.hang;
  return phase_ != Phase::serving || std::ranges::any_of(resources_.table.rows(), [&](const WorkerRow& row) {
           return !row.is_silent(now(), hang);
         });
}

bool Master::is_worker(pid_t pid) const {
  for (std::size_t index = 0; launcher_ && index < posts_.size(); ++index) {
    if (posts_[index].line && launcher_->pid(index) == pid) return true;
  }
  return false;
}

void Master::watch() {
  while (true) {
    const std::shared_ptr<const Config> config = resources_.blueprint.config.get();
    if (!sleep(std::min(WorkerRow::beat_period, config->timeouts.hang / 4))) return;
    config->tls.forget_old_ticket_keys();
    for (std::size_t index = 0; index < posts_.size(); ++index) {
      check_health(index, *config);
      if (!resources_.table.rows()[index].can_take(now())) rescue_connections(index);
    }
  }
}

void Master::check_health(std::size_t index, const Config& config) {
  Post& post = posts_[index];
  if (!post.line || !post.line->has_started()) return;
  const TimePoint time = now();
  // Twice in a row, as the whole machine may have been paused.
  const bool was_silent =
      std::exchange(post.silent, resources_.table.rows()[index].is_silent(time, config.timeouts.hang));
  const bool overstays =
      post.replaced_at && time - *post.replaced_at > config.timeouts.drain + config.timeouts.stop;
  if (!(was_silent && post.silent) && !overstays) {
    post.reported = false;
  } else if (!std::exchange(post.reported, true)) {
    log::error("worker {} {}{}", index,
               overstays ? "does not end" : "hangs: it has been silent for timeouts.hang",
               config.processes ? "; killing it" : "");
    if (config.processes) launcher_->kill(index);
  }
}

}  // namespace mt::detail::frame
