#pragma once

#include <micro_thread/sync/semaphore.h>
#include <micro_thread/sync/task_set.h>
#include <sync_frame/internal/http/parser.h>
#include <sync_frame/internal/http/router.h>
#include <sync_frame/internal/worker/worker_resources.h>

namespace mt::detail::frame {

/// A small HTTP server on the master's scheduler, which shares no queue and no limit with the workers. Each
/// connection gets one response.
class AdminListener {
 public:
  /// It borrows the sockets. A route that throws ConfigError gives a 400.
  AdminListener(std::span<const ServerSocket> sockets, std::vector<HttpRoute> routes,
                const LiveConfig& config);

  void stop_accepting() noexcept { listeners_.cancel_and_join(); }
  /// The same, and it gives the connections that it has until `deadline`.
  void close(Deadline deadline) noexcept;

 private:
  void accept_from(int fd);
  void converse(Stream stream);
  [[nodiscard]] Buffer respond(Http1Exchange& exchange) const;

  Router router_;
  const LiveConfig& config_;
  Semaphore places_;
  TaskSet conversations_;
  TaskSet listeners_;
};

}  // namespace mt::detail::frame
