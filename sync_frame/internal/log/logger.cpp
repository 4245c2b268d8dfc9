#include <sync_frame/internal/log/logger.h>

#include <fcntl.h>
#include <micro_thread/base/unique_fd.h>
#include <poll.h>
#include <spdlog/async.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>

#include <nlohmann/json.hpp>
#include <shared_mutex>

namespace mt::detail::frame {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t queued_lines = 4096;
constexpr std::size_t longest_message = 3000;
constexpr std::size_t longest_quote = 3900;  // A pipe keeps writes of up to 4,096 bytes in one piece.
constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                            spdlog::level::err};

/// `message` in quotes, cut so that it stays short even with its escapes.
std::string in_quotes(bool json, std::string_view message) {
  for (std::size_t kept = longest_message;; kept = kept * 3 / 4) {
    const std::string text =
        fmt::format("{}{}", message.substr(0, kept), message.size() > kept ? " [cut]" : "");
    std::string escaped =
        json ? nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)
             : fmt::format("{:?}", text);
    if (escaped.size() <= longest_quote) return escaped;
  }
}

/// The part of a line after its time and level.
std::string payload(bool json, const LogSource& source, std::string_view message) {
  std::string line;
  if (json) {
    if (source.worker) line += fmt::format(R"("worker":{},)", *source.worker);
    if (source.request) line += fmt::format(R"("request":{},)", *source.request);
    line += R"("message":)";
  } else {
    if (source.worker) line += fmt::format("worker={} ", *source.worker);
    if (source.request) line += fmt::format("request={} ", *source.request);
  }
  return line + in_quotes(json, message);
}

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
  std::atomic<spdlog::details::thread_pool*> queue{nullptr};

 private:
  void sink_it_(const spdlog::details::log_msg& line) override {  // NOLINT(readability-identifier-naming)
    if (spdlog::details::thread_pool* pool = queue.load()) {
      const std::size_t overrun = pool->overrun_counter();
      dropped_ += overrun - std::exchange(overrun_, overrun);
    }
    if (dropped_ != 0) {
      const std::string note =
          payload(json, {}, fmt::format("{} lines were dropped: the log's reader is too slow", dropped_));
      if (put({line.logger_name, spdlog::level::warn, note})) dropped_ = 0;
    }
    if (!put(line)) ++dropped_;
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

  std::size_t dropped_ = 0;
  std::size_t overrun_ = 0;
};

}  // namespace

struct Logger::State {
  void use(std::shared_ptr<spdlog::logger> next) {
    next->set_level(spdlog::level::trace);
    const std::lock_guard lock(mutex);
    front.swap(next);
  }

  std::shared_ptr<LineSink> sink;
  std::shared_ptr<spdlog::details::thread_pool> pool{};
  std::shared_mutex mutex{};
  std::shared_ptr<spdlog::logger> front{};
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
  state_->sink->queue = state_->pool.get();
  state_->use(std::make_shared<spdlog::async_logger>("", state_->sink, state_->pool,
                                                     spdlog::async_overflow_policy::overrun_oldest));
  state_->sink->patient_until = Clock::time_point::max();
}

void Logger::stop_thread() {
  if (state_->pool) state_->sink->patient_until = Clock::now() + std::chrono::seconds(1);
  state_->use(std::make_shared<spdlog::logger>("", state_->sink));
  state_->sink->queue = nullptr;
  state_->pool.reset();
}

void Logger::write(log::Level level, const LogSource& source, std::string_view message) const {
  const std::string line = payload(state_->sink->json, source, message);
  const std::shared_lock lock(state_->mutex);
  state_->front->log(levels.at(static_cast<std::size_t>(level)), spdlog::string_view_t(line));
}

}  // namespace mt::detail::frame
