#pragma once

// What a worker publishes about its requests, in memory that the master and the other workers share.

#include <micro_thread/base/detail/buckets.h>

#include <atomic>
#include <cstdint>
#include <span>

namespace mt::detail::frame {

/// A counter that one thread writes and any reads, so that counting takes no locked instruction.
class Tally {
 public:
  void add(std::int64_t amount = 1) noexcept { set(get() + static_cast<std::uint64_t>(amount)); }
  void set(std::uint64_t value) noexcept { value_.store(value, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t get() const noexcept { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

struct alignas(64) RequestCounters {
  Tally in_flight;
  Tally requests;
  Tally shed;
  Tally failed;
};

/// One HTTP route's responses, or one gRPC method's.
struct HttpCounters {
  /// A gRPC code counts as this status plus its number.
  static constexpr int first_grpc_code = 1000;

  struct Status {
    Tally status;  ///< Zero while the place is free.
    Tally count;
  };

  void count(int status) noexcept {
    for (Status& place : statuses) {
      if (place.status.get() == 0) place.status.set(static_cast<std::uint64_t>(status));
      if (place.status.get() == static_cast<std::uint64_t>(status)) return place.count.add();
    }
    other_statuses.add();
  }
  void record(Duration latency) noexcept {
    buckets[Buckets::index_of(latency)].add();
    microseconds.add((latency.count() + 500) / 1000);
  }

  std::array<Status, 17> statuses;
  Tally other_statuses;
  std::array<Tally, Buckets::bounds.size() + 1> buckets;
  Tally microseconds;
};

struct alignas(64) RouteCounters {
  Tally in_flight;
  Tally limit;  ///< Zero while it has none.
  Tally shed;
  Tally failed;
  HttpCounters http;  ///< Any other protocol has only its durations.
};

struct alignas(64) MemoryCounters {
  Tally held;
  Tally granted;   ///< Set aside for large requests that are being read.
  Tally expected;  ///< Set aside for the replies of running handlers.
  Tally peak;      ///< The most that it has held since it last gave memory back to the system.
  Tally waiting;   ///< Connections that wait for memory.
  Tally dropped;   ///< Connections that were closed to free memory.
  Tally warned;    ///< Set by any other worker that finds memory tight, and cleared once this one has looked.
};

/// One worker's view of them.
struct WorkerCounters {
  /// A worker that has ended holds nothing. Its totals stay.
  void clear() const noexcept {
    MemoryCounters& own = memory[worker];
    for (Tally* gauge :
         {&requests.in_flight, &own.held, &own.granted, &own.expected, &own.peak, &own.waiting})
      gauge->set(0);
    for (RouteCounters& route : routes) {
      route.in_flight.set(0);
      route.limit.set(0);
    }
  }

  std::size_t worker;
  RequestCounters& requests;
  std::span<RouteCounters> routes;
  std::span<MemoryCounters> memory;  ///< Of all workers.
};

}  // namespace mt::detail::frame
