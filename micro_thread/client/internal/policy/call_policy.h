#pragma once

// The call policy: discovery, balancing, health, retries, hedges and their counters, for any transport.
//
// A client derives from three classes. Its `CallPolicy` makes replicas and probes, its `Replica` keeps the
// connections to one address, and its `Try` sends one request. Each of its calls is one `run_call`.

#include <micro_thread/client/internal/policy/discovery.h>
#include <micro_thread/client/internal/policy/hedge_delay.h>
#include <micro_thread/client/internal/policy/retry_budget.h>

namespace mt::detail {

/// One series of a counter that only some protocol has. Its metric is `mt_backend_NAME_total`.
struct ClientCount {
  const char* name;
  const char* help;
  std::map<std::string, std::string> labels;  ///< Besides the backend's own.
  std::uint64_t value;
};

/// One client's whole state. Each call must hold a reference to it, as the client may close meanwhile.
class CallPolicy : public boost::intrusive_ref_counter<CallPolicy, boost::thread_unsafe_counter>,
                   public Link<CallPolicy> {
 public:
  CallPolicy(const CallPolicy&) = delete;
  CallPolicy& operator=(const CallPolicy&) = delete;
  virtual ~CallPolicy() = default;

  /// Whether the caller is on its scheduler. If not, `bind_to_scheduler` must succeed before anything else.
  [[nodiscard]] bool is_on_its_scheduler() const noexcept {
    const Scheduler* current = Scheduler::current();
    return current != nullptr && owner_.load(std::memory_order_relaxed) == current;
  }
  /// Binds it to the caller's scheduler. Fails if it has one.
  [[nodiscard]] Result<void> bind_to_scheduler();
  [[nodiscard]] Result<void> configure(BackendOptions options);
  /// Ends the micro-threads in `group.tasks`, and with them the tries that are under way.
  void close() noexcept;
  [[nodiscard]] BackendStats stats() const;
  [[nodiscard]] virtual std::vector<ClientCount> own_counts() const { return {}; }

  /// The failure of a call for which the balancer has chosen none.
  [[nodiscard]] Error refuse_for_want_of_a_replica(bool is_too_late) noexcept;
  void start_due_probe(TimePoint time);

  GroupState group;
  Balancer balancer;
  Discovery discovery{group, balancer};
  RetryBudget budget;
  HedgeDelay hedge_delay;
  /// Whether a second try on one replica can finish before the first. On a pipelined connection it cannot.
  bool tries_can_overtake = true;
  /// How often an unsent request may go back to a replica that has failed it. One may accept connections, and
  /// break each before the request leaves.
  std::uint8_t most_redials = 2;

 protected:
  /// The derived constructor must go on to `configure`.
  explicit CallPolicy(const BackendOptions& options);

  [[nodiscard]] virtual ReplicaPointer make_replica(const Target& target) = 0;
  /// Only with `group.has_probe`: gives `run_probe` a Try with the harmless request.
  virtual void probe(Replica& /*replica*/) {}

 private:
  std::atomic<Scheduler*> owner_{nullptr};
};

/// Makes the tries of one call, inside `deadline` and the caller's own. Gives the one that succeeded.
[[nodiscard]] Result<Try*> run_call(CallPolicy& policy, Try& first, Try& second, Deadline deadline,
                                    const CallOptions& options);
/// Tests an ejected replica with one try.
void run_probe(CallPolicy& policy, Try& one, Replica& replica);

/// The open clients of one scheduler, for its metrics.
struct CallPolicies final : Attachment {
  explicit CallPolicies(Scheduler& /*scheduler*/) {}
  ~CallPolicies() override {
    while (all.pop_front() != nullptr) continue;
  }

  List<CallPolicy, CallPolicy> all;
};

}  // namespace mt::detail
