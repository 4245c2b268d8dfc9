#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/http/internal/call.h>
#include <micro_thread/sched/detail/local_condition.h>
#include <micro_thread/sched/task.h>

#include <deque>

namespace mt::detail::http {

/// Runs the function of a streamed body once, for a whole call, and keeps the start of what it writes. So a
/// request that a server turns away unseen can go to another connection. Destroying it cancels the function.
class BodyRelay {
 public:
  static constexpr std::size_t most_kept = std::size_t{256} * 1024;

  explicit BodyRelay(const Call& call);
  BodyRelay(const BodyRelay&) = delete;
  BodyRelay& operator=(const BodyRelay&) = delete;
  ~BodyRelay();

  /// Starts the function in a child of the caller.
  [[nodiscard]] Result<void> start(TimePoint deadline);
  /// Passes the body to `write` from its start, and then gives the function's outcome or rethrows.
  [[nodiscard]] Result<void> copy_to(mt::http::BodyWriter write);
  /// Fails if a further `copy_to` would, as the start is gone.
  [[nodiscard]] Result<void> check_rewind() const noexcept;

 private:
  void run(TimePoint deadline) noexcept;
  [[nodiscard]] Result<void> take(std::string_view piece);

  const Call::Stream* stream_;
  Call::Stream own_stream_;  // A duplex upload outlives its request.
  std::deque<Buffer> slices_;
  std::size_t next_ = 0;  // The first of those that is yet to be passed on.
  std::size_t held_ = 0;  // By those that have been passed on, or that would be if all were kept.
  LocalCondition changed_;
  std::optional<Error> failure_;
  std::exception_ptr thrown_;
  bool has_ended_ = false;
  Task<> child_;  // Last, so that it ends before what it uses.
};

}  // namespace mt::detail::http
