#pragma once

#include <micro_thread/client/internal/backend/discovery.h>

namespace mt::detail {

/// A Backend's whole state. Calls that are under way keep it alive.
class ReplicaGroup : public boost::intrusive_ref_counter<ReplicaGroup, boost::thread_unsafe_counter>,
                     public Link<ReplicaGroup> {
 public:
  /// Throws BadResult.
  ReplicaGroup(Codec codec, BackendOptions options);

  /// Binds it to the caller's scheduler, if it has none. Fails on any other.
  [[nodiscard]] Result<void> enter();
  [[nodiscard]] Result<void> configure(BackendOptions options);
  void close() noexcept;
  [[nodiscard]] bool is_closed() const noexcept { return shared.closed; }

  void earn() noexcept {
    tokens_ = std::min(tokens_ + shared.options.budget, static_cast<double>(shared.options.budget_burst));
  }
  [[nodiscard]] bool spend_on_retry() noexcept { return spend(0); }
  /// Half of the savings are kept for retries: without its hedge a call is slow, but without its retry it
  /// fails.
  [[nodiscard]] bool spend_on_hedge() noexcept { return spend(shared.options.budget_burst / 2); }

  [[nodiscard]] Duration hedge_delay() const noexcept {
    return learnt_delay_.value_or(shared.options.hedge_after);
  }
  /// How long a first try took, or at least would have.
  void learn(Duration latency);

  void start_due_probe(TimePoint time);
  [[nodiscard]] BackendStats stats() const;

  BackendShared shared;
  Roster roster{shared};
  Discovery discovery{shared, roster};

 private:
  [[nodiscard]] bool spend(std::size_t reserve) noexcept;
  void probe(Replica& replica);

  std::atomic<Scheduler*> owner_{nullptr};

  double tokens_;
  Histogram recent_;
  std::optional<Duration> learnt_delay_;
};

/// The open Backends of one scheduler.
struct ReplicaGroups final : Attachment {
  explicit ReplicaGroups(Scheduler& /*scheduler*/) {}
  ~ReplicaGroups() override {
    while (all.pop_front() != nullptr) continue;
  }

  List<ReplicaGroup, ReplicaGroup> all;
};

/// One `Backend::call`.
[[nodiscard]] Result<Buffer> call_group(ReplicaGroup& group, std::string_view request, Deadline deadline,
                                        const CallOptions& options);

}  // namespace mt::detail
