// Finds the logger, the worker and the request that a call of `mt::log` belongs to.

#include <sync_frame/log.h>

#include <micro_thread/sync/request_context.h>
#include <sync_frame/internal/log/logger.h>

#include <cstdio>

namespace mt {
namespace {

using detail::frame::Logger;
using detail::frame::LogScope;

const LogScope* own_scope() { return detail::frame::ThreadSlot<LogScope>::current(); }

std::mutex latest_mutex;
std::weak_ptr<Logger> latest;

std::shared_ptr<Logger> find_logger() {
  if (const LogScope* own = own_scope()) return own->logger;
  const std::lock_guard lock(latest_mutex);
  return latest.lock();
}

}  // namespace

LogScope::LogScope(std::shared_ptr<Logger> its_logger, std::optional<std::size_t> its_worker)
    : logger(std::move(its_logger)), worker(its_worker) {
  const std::lock_guard lock(latest_mutex);
  latest = logger;
}

bool log::enabled(Level level) noexcept {
  if (const LogScope* own = own_scope()) return own->logger->enabled(level);
  const std::shared_ptr<Logger> logger = find_logger();
  return logger ? logger->enabled(level) : level >= Level::info;
}

void log::write(Level level, std::string_view message) noexcept { write(level, message, {}); }

void log::write(Level level, std::string_view message, Fields fields) noexcept try {
  if (!enabled(level)) return;
  const std::shared_ptr<Logger> logger = find_logger();
  if (!logger) return fmt::print(stderr, "{}\n", detail::frame::log_payload(false, {}, message, fields));
  detail::frame::LogSource source;
  if (const LogScope* own = own_scope()) source.worker = own->worker;
  const RequestContext context = RequestContext::current();
  if (context.id() != 0) source.request = context.id();
  source.trace = detail::RequestContextAccess::data(context).trace;
  logger->write(level, source, message, fields);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nowhere left to report it
}

}  // namespace mt
