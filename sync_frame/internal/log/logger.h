#pragma once

#include <sync_frame/internal/config/config.h>
#include <sync_frame/internal/log/log_line.h>
#include <sync_frame/internal/log/thread_slot.h>

namespace mt::detail::frame {

/// One server's log in one process. Until `start_thread`, a line is written at once, or dropped if the reader
/// is behind: a master that forks must have no thread.
class Logger {
 public:
  /// Throws as `configure` does.
  explicit Logger(const Config& config);
  Logger(const Logger&) = delete;
  Logger& operator=(const Logger&) = delete;
  ~Logger();

  /// Takes the level, and opens the file anew. If it cannot, it throws ConfigError and nothing changes.
  void configure(const Config& config);
  void start_thread();
  /// Gives the queued lines a second to get out. Later ones are written at once.
  void stop_thread();

  [[nodiscard]] bool enabled(log::Level level) const noexcept { return level >= least_.load(); }
  void write(log::Level level, const LogSource& source, std::string_view message,
             std::span<const log::Field> fields) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
  std::atomic<log::Level> least_{log::Level::info};
};

/// While it lives, `mt::log` on this thread goes to `logger`. So it does on threads that have no such scope.
class LogScope {
 public:
  explicit LogScope(std::shared_ptr<Logger> its_logger, std::optional<std::size_t> its_worker = {});
  LogScope(const LogScope&) = delete;
  LogScope& operator=(const LogScope&) = delete;
  ~LogScope() = default;

  std::shared_ptr<Logger> logger;
  std::optional<std::size_t> worker;

 private:
  ThreadSlot<LogScope> slot_{*this};
};

}  // namespace mt::detail::frame
