#pragma once

// The options and counters of the call policy. They are the same for every protocol.

#include <micro_thread/base/histogram.h>
#include <micro_thread/net/endpoint.h>
#include <micro_thread/net/tls_connector.h>

#include <functional>
#include <vector>

namespace mt {

/// How calls are spread over the replicas.
enum class Balance : std::uint8_t {
  least_loaded,  ///< Of two random replicas, the one with fewer calls.
  round_robin,   ///< Each replica in turn.
  hash,  ///< By `CallOptions::key`, alike in every process. A replica's going moves only its own keys.
};

/// The call policy: where the replicas are, and how calls are balanced, retried and hedged. Every client
/// takes it.
struct BackendOptions {
  /// The name in metrics. Empty means its first address.
  std::string name{};
  /// Addresses or `host:port` names, as `mt::resolve` takes them. Each address of a name is a replica.
  std::vector<std::string> addresses{};
  /// More replicas, from anywhere. It runs in a micro-thread, under a deadline of `resolve_every` or 5 s if
  /// that is longer.
  std::function<Result<std::vector<Endpoint>>()> resolver{};
  /// Names and the resolver are asked again this often. After a failure or an empty answer, the last good
  /// stays.
  Duration resolve_every = std::chrono::seconds(10);
  /// How a replica is chosen for each call.
  Balance balance = Balance::least_loaded;

  /// The most connections to one replica. Another opens only when those that are open are all in use.
  std::size_t connections = 1;
  /// Unanswered requests on one replica. Further callers wait in order, inside their deadlines.
  std::size_t max_in_flight = 1024;
  /// Past this many unsent bytes, a connection takes no more requests.
  std::size_t max_buffered = std::size_t{1} << 20U;
  /// For one attempt to connect, with its handshake.
  Duration connect_timeout = std::chrono::seconds(3);

  /// How often an idempotent call is tried again after a failure. A request that certainly never left moves
  /// to another replica without using one.
  std::size_t retries = 2;
  /// A try that takes longer fails, so that there is time for another.
  Duration try_timeout = Duration::max();
  /// An idempotent call that has no reply after this long is also sent to another replica, once.
  Duration hedge_after = Duration::max();
  /// If not zero, that delay is this percentile of recent replies instead, such as 95. `hedge_after` then
  /// only serves until 100 replies have been seen.
  double hedge_percentile = 0;
  /// The retry budget, a token bucket. Each call adds this many tokens, and each retry or hedge takes one.
  double budget = 0.1;
  /// The most tokens that the retry budget holds.
  std::size_t budget_burst = 100;

  /// This many failures in a row eject a replica, if its peers are doing well. Timeouts and lost hedges
  /// count. 0 turns off ejection for every cause.
  std::size_t eject_after = 5;
  /// How long an ejected replica waits for its first probe. Each failed probe doubles the wait, up to 16
  /// times this. A replica that returns gets its full share of calls back over this time (slow start).
  Duration eject_time = std::chrono::seconds(1);
  /// The largest share of the replicas that may be ejected at once. Above 0, it allows at least one; never
  /// all.
  double max_ejected = 0.5;

  /// A TCP connection fails once its peer has acknowledged neither data nor keepalive probes for this long. A
  /// peer that only stops reading is not affected. `Duration::max()` leaves only keepalive.
  Duration user_timeout = std::chrono::seconds(20);

  /// A `tls::Client`; empty means plain TCP. A replica's certificate must have the name in `addresses` that
  /// gave it, or else its IP address.
  TlsConnector tls{};
};

/// The options of one call.
struct CallOptions {
  /// The request may safely be carried out twice, so it may be retried and hedged.
  bool idempotent = false;
  /// For `Balance::hash`. Calls without one go round the replicas.
  std::string_view key{};
};

/// How often a replica was ejected, by cause.
struct Ejections {
  std::uint64_t failures_in_a_row = 0;  ///< It reached `eject_after`.
  std::uint64_t error_rate = 0;         ///< It failed far more often than its peers.
  std::uint64_t latency = 0;            ///< It was far slower than its peers.
};

/// The state and the counters of one replica.
struct ReplicaStats {
  Endpoint address;             ///< Where it is.
  bool ejected = false;         ///< Outlier detection has taken it out of use.
  std::size_t connections = 0;  ///< Open connections.
  std::size_t in_flight = 0;    ///< Requests that it has not answered.
  std::size_t waiting = 0;      ///< Calls that wait for a connection, or for room.
  std::uint64_t tries = 0;      ///< Tries that it was given.
  std::uint64_t failures = 0;   ///< Tries that failed.
  bool down = false;            ///< It has no connection, and the last attempt at one failed.
  bool stalled = false;         ///< A connection or a reply is overdue, so calls avoid it.
  bool overloaded = false;      ///< Its replies show a queue, so it gets only calls that can finish in time.
  Ejections ejections{};        ///< How often it was ejected.
};

/// The counters of one client.
struct BackendStats {
  std::uint64_t calls = 0;               ///< Calls that were made.
  std::uint64_t failed = 0;              ///< Calls that failed.
  std::uint64_t retries = 0;             ///< Tries that followed a failed one.
  std::uint64_t hedges = 0;              ///< Tries that were sent beside a slow one.
  std::uint64_t hedges_won = 0;          ///< Hedges that answered first.
  std::uint64_t over_budget = 0;         ///< Retries and hedges that were not made.
  std::uint64_t late_replies = 0;        ///< Dropped: their call had ended, or they came twice.
  std::uint64_t unknown_replies = 0;     ///< Dropped: no such request was sent.
  std::uint64_t connections_opened = 0;  ///< Over all replicas.
  std::uint64_t ejections = 0;           ///< Over all replicas.
  std::uint64_t resolve_failures = 0;    ///< Failed lookups of a name or by the resolver.
  Histogram latency;                     ///< Of the calls that succeeded.
  std::vector<ReplicaStats> replicas;    ///< One for each current replica.
  std::uint64_t shed = 0;              ///< Calls that were not sent, as they could not have finished in time.
  std::uint64_t moves = 0;             ///< Unsent requests that went to another replica or connection.
  std::uint64_t connect_failures = 0;  ///< Failed attempts to connect, or to shake hands.
};

}  // namespace mt
