#pragma once

#include <micro_thread/base/histogram.h>
#include <micro_thread/client/codec.h>
#include <micro_thread/net/endpoint.h>

#include <memory>
#include <vector>

namespace mt {

namespace detail {
class ReplicaGroup;
}

enum class Balance : std::uint8_t {
  least_loaded,  ///< Of two random replicas, the one with fewer calls.
  round_robin,
  hash,  ///< By `CallOptions::key`, alike in every process. A replica's going moves only its own keys.
};

struct BackendOptions {
  /// What metrics call it. Empty means its first address.
  std::string name{};
  /// What `mt::resolve` takes. Each address of a name is a replica.
  std::vector<std::string> addresses{};
  /// More replicas, from anywhere. It runs in a micro-thread, under a deadline of `resolve_every` or 5 s if
  /// that is longer.
  std::function<Result<std::vector<Endpoint>>()> resolver{};
  /// Names and the resolver are asked again this often. After a failure or an empty answer, the last good
  /// stays.
  Duration resolve_every = std::chrono::seconds(10);
  Balance balance = Balance::least_loaded;

  /// The most connections to one replica. Another opens only when those that are open are all in use.
  std::size_t connections = 1;
  /// Unanswered requests on one replica. Further callers wait in order, inside their deadlines.
  std::size_t max_in_flight = 1024;
  /// Past this many unsent bytes, a connection takes no more requests.
  std::size_t max_buffered = std::size_t{1} << 20U;
  Duration connect_timeout = std::chrono::seconds(3);

  /// Further tries after a failure: of an idempotent call, or of one whose request certainly never left.
  std::size_t retries = 2;
  /// A try that takes longer fails, so that there is time for another.
  Duration try_timeout = Duration::max();
  /// An idempotent call that has no reply after this long is also sent to another replica, once.
  Duration hedge_after = Duration::max();
  /// If not zero, that delay is this percentile of recent replies instead, such as 95. `hedge_after` then
  /// only serves until 100 replies have been seen.
  double hedge_percentile = 0;
  /// Retries and hedges together may add this share to the calls, and `budget_burst` of them can be saved up.
  double budget = 0.1;
  std::size_t budget_burst = 100;

  /// So many failures in a row eject a replica; 0 means never. Timeouts and losing to a hedge count.
  std::size_t eject_after = 5;
  /// Until its first probe. Each failed one doubles that, up to 16 times this.
  Duration eject_time = std::chrono::seconds(1);
};

struct CallOptions {
  /// The request may safely be carried out twice, so it may be retried and hedged.
  bool idempotent = false;
  /// For `Balance::hash`. Calls without one go round the replicas.
  std::string_view key{};
};

struct ReplicaStats {
  Endpoint address;
  bool ejected = false;
  std::size_t connections = 0;
  std::size_t in_flight = 0;
  std::size_t waiting = 0;  ///< For a connection, or for room.
  std::uint64_t tries = 0;
  std::uint64_t failures = 0;
};

struct BackendStats {
  std::uint64_t calls = 0;
  std::uint64_t failed = 0;
  std::uint64_t retries = 0;
  std::uint64_t hedges = 0;
  std::uint64_t hedges_won = 0;
  std::uint64_t over_budget = 0;      ///< Retries and hedges that were not made.
  std::uint64_t late_replies = 0;     ///< Dropped: their call had ended, or they came twice.
  std::uint64_t unknown_replies = 0;  ///< Dropped: no such request was sent.
  std::uint64_t connections_opened = 0;
  std::uint64_t ejections = 0;
  std::uint64_t resolve_failures = 0;
  Histogram latency;  ///< Of the calls that succeeded.
  std::vector<ReplicaStats> replicas;
};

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
  /// Calls that overlap may leave in either order.
  [[nodiscard]] Result<Buffer> call(std::string_view request, Deadline deadline = {},
                                    const CallOptions& options = {}) const;

  /// Replicas that stay keep their connections, and those that go finish their calls. On failure nothing
  /// changes.
  Result<void> configure(BackendOptions options);

  /// Ask on its scheduler.
  [[nodiscard]] BackendStats stats() const;

 private:
  detail::ReplicaGroup* group_;
};

}  // namespace mt
