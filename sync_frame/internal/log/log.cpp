// Finds the logger, the worker and the request that a call of `mt::log` belongs to.

#include <sync_frame/log.h>

#include <micro_thread/sync/local.h>
#include <sync_frame/internal/log/logger.h>

#include <cstdio>

namespace mt {
namespace {

using detail::frame::Logger;
using detail::frame::LogScope;

thread_local const LogScope* own_scope = nullptr;
constinit Local<std::uint64_t> request_id(Inherit::yes);

std::mutex latest_mutex;
std::weak_ptr<Logger> latest;

std::shared_ptr<Logger> find_logger() {
  if (own_scope != nullptr) return own_scope->logger;
  const std::lock_guard lock(latest_mutex);
  return latest.lock();
}

}  // namespace

LogScope::LogScope(std::shared_ptr<Logger> its_logger, std::optional<std::size_t> its_worker)
    : logger(std::move(its_logger)), worker(its_worker) {
  own_scope = this;
  const std::lock_guard lock(latest_mutex);
  latest = logger;
}

LogScope::~LogScope() { own_scope = nullptr; }

void LogScope::set_request(std::uint64_t id) { request_id.set(id); }

bool log::enabled(Level level) noexcept {
  if (own_scope != nullptr) return own_scope->logger->enabled(level);
  const std::shared_ptr<Logger> logger = find_logger();
  return logger ? logger->enabled(level) : level >= Level::info;
}

void log::write(Level level, std::string_view message) noexcept try {
  if (!enabled(level)) return;
  const std::shared_ptr<Logger> logger = find_logger();
  if (!logger) return fmt::print(stderr, "{:?}\n", message);
  detail::frame::LogSource source;
  if (own_scope != nullptr) source.worker = own_scope->worker;
  if (const std::uint64_t* id = request_id.get()) source.request = *id;
  logger->write(level, source, message);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nowhere left to report it
}

}  // namespace mt
