#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

#include <memory>
#include <string_view>

namespace mt {

/// The options of a RateLimiter.
struct RateLimiterOptions {
  /// Tokens that are added each second. It may be a fraction.
  double per_second = 0;
  /// The most that can be saved up. The bucket starts full. 0 means a second's worth, or at least 1.
  std::size_t burst = 0;
  /// `acquire` fails at once if it would wait longer, which bounds its queue.
  Duration max_wait = std::chrono::seconds(10);
  /// How many busy keys get a bucket of their own. A key is busy while its bucket is not full. Past this,
  /// some keys share a bucket.
  std::size_t max_keys = 65536;
};

/// A token bucket, or one for each key. Any thread may use it. Its copies share the buckets, and so do the
/// processes that are forked after it was made: one that is made before `App::run` limits the whole server.
class RateLimiter {
 public:
  /// Throws BadResult for a bad option.
  explicit RateLimiter(const RateLimiterOptions& options);
  // A move copies, so no RateLimiter is ever empty.
  RateLimiter(const RateLimiter&) = default;
  RateLimiter& operator=(const RateLimiter&) = default;

  /// Takes the tokens if the bucket has them, without waiting.
  [[nodiscard]] bool try_acquire(std::size_t tokens = 1) const noexcept;
  /// Parks until it can take the tokens. Callers are served in order. It fails at once, and takes none, with
  /// `Errc::timed_out` if the wait would pass the deadline, `Errc::full` if it would pass `max_wait`, and
  /// `Errc::too_large` for more than `burst`.
  [[nodiscard]] Result<void> acquire(std::size_t tokens = 1, Deadline deadline = {}) const noexcept;

  /// The same, on the bucket of `key`, such as a user or an address.
  [[nodiscard]] bool try_acquire(std::string_view key, std::size_t tokens = 1) const noexcept;
  [[nodiscard]] Result<void> acquire(std::string_view key, std::size_t tokens = 1,
                                     Deadline deadline = {}) const noexcept;

  /// Changes the rate for all that share the limiter. Tokens that are spent stay spent. On failure nothing
  /// changes.
  [[nodiscard]] Result<void> set_rate(double per_second, std::size_t burst = 0) const noexcept;

 private:
  class Buckets;

  std::shared_ptr<Buckets> buckets_;
};

}  // namespace mt
