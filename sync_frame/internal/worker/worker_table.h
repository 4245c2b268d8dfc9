#pragma once

#include <micro_thread/base/deadline.h>
#include <sync_frame/internal/serve/counters.h>

#include <atomic>
#include <span>

namespace mt::detail::frame {

struct HandshakeCounters {
  Tally in_progress;
  Tally full;
  Tally resumed;
  Tally failed;
};

/// What the master and the other workers know of one worker.
struct WorkerRow {
  /// A worker that serves beats at least this often.
  static constexpr Duration beat_period = std::chrono::milliseconds(250);

  /// Whether a connection that is passed to it would be served soon.
  [[nodiscard]] bool can_take(TimePoint time) const noexcept {
    return accepting.load() && time - last_beat.load() < 3 * beat_period;
  }
  [[nodiscard]] bool is_silent(TimePoint time, Duration longer_than) const noexcept {
    return time - last_beat.load() > longer_than;
  }
  [[nodiscard]] std::int64_t load() const noexcept {
    return connections.load() + std::max<std::int64_t>(arriving.load(), 0);
  }

  alignas(64) std::atomic<bool> accepting{false};
  std::atomic<bool> draining{false};      ///< Told to stop, and its requests may still call the others.
  std::atomic<bool> is_lame_duck{false};  ///< It serves, but says that it is not ready.
  std::atomic<bool> intake_in_use{false};
  std::atomic<TimePoint> last_beat{};
  std::atomic<std::int64_t> connections{0};
  std::atomic<std::int64_t> arriving{0};  ///< Passed to it, and not yet taken.
  std::atomic<std::uint64_t> reloads{0};  ///< Of the latest config whose `on_reload` functions have run.
  std::atomic<std::uint64_t> lives{0};    ///< That have ended.

  RequestCounters counts;
  HandshakeCounters handshakes;
};

/// A row for each worker, in memory that stays shared across `fork`.
class WorkerTable {
 public:
  /// Throws BadResult.
  WorkerTable(std::size_t workers, std::size_t routes);
  WorkerTable(const WorkerTable&) = delete;
  WorkerTable& operator=(const WorkerTable&) = delete;
  ~WorkerTable();

  [[nodiscard]] std::span<WorkerRow> rows() const noexcept { return rows_; }
  [[nodiscard]] WorkerCounters counters(std::size_t worker) const noexcept;
  /// For a worker that has ended. Its totals stay.
  void clear(std::size_t worker) const noexcept;

  /// Counts one more connection for `worker`, unless all together would then be past `limit`.
  [[nodiscard]] bool try_count(std::size_t worker, std::size_t limit) const noexcept;
  /// Who should have the connection that `worker` has just counted.
  [[nodiscard]] std::size_t best_home(std::size_t worker) const noexcept;

 private:
  std::span<WorkerRow> rows_;
  std::span<MemoryCounters> memory_;
  std::span<RouteCounters> routes_;
};

}  // namespace mt::detail::frame
