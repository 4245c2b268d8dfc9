#pragma once

#include <micro_thread/client/backend_options.h>
#include <micro_thread/client/codec.h>

#include <memory>

namespace mt {

namespace detail {
class ReplicaGroup;
}

/// A group of replicas that many calls reach over a few shared connections. It may be made anywhere. It then
/// belongs to the first scheduler that calls it: use and destroy it there, or after that has ended.
class Backend {
 public:
  /// Connects to nothing yet. Throws BadResult for a bad codec, option or address.
  Backend(Codec codec, BackendOptions options);
  Backend(Backend&& other) noexcept;
  Backend& operator=(Backend other) noexcept;
  /// Calls that are under way fail with `Errc::closed`.
  ~Backend();

  /// Sends `request`, one whole frame, to a replica and returns its reply's frame. One deadline spans all
  /// waits and tries. On failure, `may_have_been_sent()` says whether any replica may have got the request.
  /// A call that cannot finish in its time fails at once with `Errc::timed_out`, unsent. Calls that overlap
  /// may leave in either order.
  [[nodiscard]] Result<Buffer> call(std::string_view request, Deadline deadline = {},
                                    const CallOptions& options = {}) const;

  /// Applies new options. Replicas that stay keep their connections, and those that go finish their calls. On
  /// failure nothing changes.
  Result<void> configure(BackendOptions options);

  /// The counters, and each replica's state. Call it on the Backend's scheduler.
  [[nodiscard]] BackendStats stats() const;

 private:
  detail::ReplicaGroup* group_;
};

}  // namespace mt
