#pragma once

// Which failures a call may get past by trying again, and for how long it does so.

#include <micro_thread/redis/internal/node.h>

namespace mt::detail::redis {

enum class Setback : std::uint8_t {
  lasting,      ///< The server's answer, or a failure that another try would meet too.
  redirected,   ///< MOVED or ASK.
  refused,      ///< The server did not run it, but may soon: as in a failover, or while its keys move.
  unreachable,  ///< It was not sent, for want of a connection.
  lost,         ///< It may have run, but no reply came.
};

[[nodiscard]] Setback setback_of(const Error& error) noexcept;

/// Paces the tries of one call, and ends them `connect_timeout` after the first has failed.
class Patience {
 public:
  Patience(const ClientOptions& options, Deadline deadline) noexcept
      : limit_(options.backend.connect_timeout), deadline_(deadline) {}

  /// Pauses before the next try, unless it is one of the first redirections. If there is to be none, it
  /// gives what the call fails with.
  [[nodiscard]] Result<void> wait(const Error& cause) noexcept;

 private:
  Duration limit_;
  Deadline deadline_;
  TimePoint end_ = TimePoint::min();
  Duration pause_ = std::chrono::milliseconds(2);
  unsigned redirections_ = 0;
};

/// Whether `node`, after `repeats` further tries of a call, allows one more. It spends a token if so.
[[nodiscard]] bool spend_retry(Node& node, std::size_t& repeats) noexcept;

}  // namespace mt::detail::redis
