#pragma once

#include <micro_thread/client/internal/backend/replica.h>

#include <span>

namespace mt::detail {

/// A Backend's replicas: who gets a call, and who is ejected.
class Roster {
 public:
  explicit Roster(BackendShared& shared) noexcept : shared_(shared) {}

  /// Those that stay keep their connections and their health.
  void assign(const std::vector<Endpoint>& addresses);
  [[nodiscard]] std::span<const boost::intrusive_ptr<Replica>> replicas() const noexcept { return replicas_; }

  /// The best replica that is not among `tried`: a healthy one, or else an ejected one that is not down. Null
  /// if there is none.
  [[nodiscard]] Replica* choose(const CallOptions& call, std::span<const Replica* const> tried,
                                TimePoint time);
  /// An ejected replica whose probe is due, which this marks as under way.
  [[nodiscard]] Replica* take_due_probe(TimePoint time) noexcept;

  void on_success(Replica& replica) noexcept;
  void on_failure(Replica& replica, TimePoint time) noexcept;

 private:
  template <class Filter>
  [[nodiscard]] Replica* balance(std::string_view key, Filter allowed);
  void put_off_probe(Replica& replica, TimePoint time) const noexcept;
  void restore(Replica& replica) noexcept;

  BackendShared& shared_;
  std::vector<boost::intrusive_ptr<Replica>> replicas_;
  std::size_t ejected_ = 0;
  std::size_t turn_ = 0;
};

}  // namespace mt::detail
