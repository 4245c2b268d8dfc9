#pragma once

#include <micro_thread/base/result.h>
#include <micro_thread/sync/detail/adaptive_limit.h>

#include <memory>

namespace mt {

/// The options of a ConcurrencyLimit.
struct ConcurrencyLimitOptions {
  /// Work is also shed once queueing would make it take longer than this, whatever its deadline.
  Duration latency_target = Duration::max();
  /// A fixed bound on the work in flight, on top of the adaptive one.
  std::size_t max_in_flight = SIZE_MAX;
};

/// The counters of a ConcurrencyLimit.
struct ConcurrencyLimitStats {
  std::size_t in_flight = 0;           ///< Permits that are held now.
  std::optional<std::size_t> limit{};  ///< The adaptive limit; none while it has no cause to shed.
  std::uint64_t admitted = 0;          ///< Permits that were given.
  std::uint64_t shed = 0;              ///< Work that was refused.
};

/// Load shedding for work that waits on something slow, such as a database. It learns how latency grows with
/// the work in flight, and refuses at once what would miss its deadline anyway, so that the rest succeeds.
/// It is thread-safe, and copies share one limit.
class ConcurrencyLimit {
  struct State;

 public:
  /// One piece of work, which ends when this is destroyed. If its deadline has passed by then, it counts as
  /// having missed it.
  class [[nodiscard]] Permit {
   public:
    Permit(Permit&& other) noexcept = default;
    Permit& operator=(Permit other) noexcept;
    ~Permit();

   private:
    friend class ConcurrencyLimit;
    Permit(std::shared_ptr<State> state, const detail::AdaptiveLimit::Ticket& ticket) noexcept
        : state_(std::move(state)), ticket_(ticket) {}

    std::shared_ptr<State> state_;
    detail::AdaptiveLimit::Ticket ticket_;
  };

  /// Throws BadResult unless both options are positive.
  explicit ConcurrencyLimit(const ConcurrencyLimitOptions& options = {});

  /// Admits one piece of work, without waiting. Its deadline is the earlier of `deadline` and the caller's
  /// own. Fails with `Errc::full` if the work is shed, and with `Errc::timed_out` if that deadline has
  /// passed.
  [[nodiscard]] Result<Permit> try_acquire(Deadline deadline = {}) const;

  /// The counters.
  [[nodiscard]] ConcurrencyLimitStats stats() const;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace mt
