#include <sync_frame/internal/log/logger.h>

#include <fcntl.h>
#include <micro_thread/base/unique_fd.h>
#include <micro_thread/diag/metrics.h>
#include <poll.h>
#include <spdlog/async.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>
#include <sync_frame/internal/log/last_lines.h>

#include <shared_mutex>
#include <utility>

namespace mt::detail::frame {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t queued_lines = 4096;
constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                            spdlog::level::err};

/// Writes each line with one call, so that processes can share the file, and never waits past
/// `patient_until`.
class LineSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit LineSink(bool its_json)
      : base_sink(std::make_unique<spdlog::pattern_formatter>(
            its_json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%fZ","level":"%l",%v})" : "%Y-%m-%dT%H:%M:%S.%fZ %l %v",
            spdlog::pattern_time_type::utc)),
        json(its_json) {}

  const bool json;
  UniqueFd file;
  std::atomic<Clock::time_point> patient_until{};

  void count_dropped(std::size_t lines) noexcept {
    dropped_ += lines;
    all_dropped_.add(lines);
  }

 private:
  void sink_it_(const spdlog::details::log_msg& line) override {  // NOLINT(readability-identifier-naming)
    if (const std::size_t dropped = dropped_; dropped != 0) {
      const std::string note =
          log_payload(json, {}, fmt::format("{} lines were dropped: the log's reader is too slow", dropped));
      if (put({line.logger_name, spdlog::level::warn, note})) dropped_ -= dropped;
    }
    if (!put(line)) count_dropped(1);
    if (line.logger_name.size() != 0) --unwritten_log_lines;  // Only the one with a queue has a name.
  }
  void flush_() override {}  // NOLINT(readability-identifier-naming)

  bool put(const spdlog::details::log_msg& line) {
    spdlog::memory_buf_t text;
    formatter_->format(line, text);
    for (std::size_t written = 0; written < text.size();) {
      const bool patient = Clock::now() < patient_until.load();
      pollfd room{file.get(), POLLOUT, 0};
      if (::poll(&room, 1, patient ? 100 : 0) == 1) {
        const ssize_t step = ::write(file.get(), text.data() + written,
                                     std::min<std::size_t>(text.size() - written, PIPE_BUF));
        if (step < 0 && errno != EAGAIN && errno != EINTR) return false;
        written += static_cast<std::size_t>(std::max<ssize_t>(step, 0));
      } else if (!patient) {
        return false;
      }
    }
    return true;
  }

  std::atomic<std::size_t> dropped_{0};  // Since a line last said so.
  Counter all_dropped_{"mt_log_dropped_lines_total", "Log lines lost because their reader was too slow"};
};

}  // namespace

struct Logger::State {
  /// Returns the one that it replaces.
  std::shared_ptr<spdlog::logger> use(std::shared_ptr<spdlog::logger> next) {
    next->set_level(spdlog::level::trace);
    const std::lock_guard lock(mutex);
    return std::exchange(front, std::move(next));
  }

  std::shared_ptr<LineSink> sink;
  std::shared_ptr<spdlog::details::thread_pool> pool{};
  std::shared_mutex mutex{};
  std::shared_ptr<spdlog::logger> front{};
  std::atomic<std::size_t> overrun{0};  ///< Of the pool's, those that have been counted.
};

Logger::Logger(const Config& config)
    : state_(new State{std::make_shared<LineSink>(config.get<std::string>("log.format") == "json")}) {
  configure(config);
  stop_thread();
}

Logger::~Logger() { stop_thread(); }

void Logger::configure(const Config& config) {
  const auto& path = config.get<std::string>("log.file");
  // Without O_NONBLOCK, a named pipe that has no reader would hang the call.
  UniqueFd opened(path.empty()
                      ? ::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3)
                      : ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0644));
  if (!opened)
    throw ConfigError(fmt::format("log.file {:?}: {}", path, std::system_category().message(errno)));
  UniqueFd& file = state_->sink->file;
  if (file) {
    ::dup3(opened.get(), file.get(), O_CLOEXEC);  // In one step, as the log's thread may be writing.
  } else {
    file = std::move(opened);
  }
  const auto level = spdlog::level::from_str(config.get<std::string>("log.level"));
  least_ = static_cast<log::Level>(std::ranges::find(levels, level) - levels.begin());
}

void Logger::start_thread() {
  state_->pool = std::make_shared<spdlog::details::thread_pool>(queued_lines, 1);
  state_->overrun = 0;
  state_->use(std::make_shared<spdlog::async_logger>("queued", state_->sink, state_->pool,
                                                     spdlog::async_overflow_policy::overrun_oldest));
  state_->sink->patient_until = Clock::time_point::max();
}

void Logger::stop_thread() {
  if (state_->pool) state_->sink->patient_until = Clock::now() + std::chrono::seconds(1);
  // Kept until the thread is joined, or that would free it inside spdlog, where TSan sees no ordering.
  const auto queued = state_->use(std::make_shared<spdlog::logger>("", state_->sink));
  state_->pool.reset();
}

void Logger::write(log::Level level, const LogSource& source, std::string_view message,
                   std::span<const log::Field> fields) const {
  const std::string line = log_payload(state_->sink->json, source, message, fields);
  const std::shared_lock lock(state_->mutex);
  const bool is_queued = !state_->front->name().empty();
  if (is_queued) ++unwritten_log_lines;
  state_->front->log(levels.at(static_cast<std::size_t>(level)), spdlog::string_view_t(line));
  if (!is_queued) return;
  // Counted here, as the log's thread is stuck while its reader is.
  const std::size_t overrun = state_->pool->overrun_counter();
  std::size_t counted = state_->overrun;
  while (counted < overrun && !state_->overrun.compare_exchange_weak(counted, overrun)) {
  }
  if (counted >= overrun) return;
  state_->sink->count_dropped(overrun - counted);
  unwritten_log_lines -= static_cast<std::int64_t>(overrun - counted);
}

}  // namespace mt::detail::frame
