#include <micro_thread/client/internal/policy/call_policy.h>

#include <micro_thread/client/internal/lacks_network.h>
#include <micro_thread/net/internal/address_text.h>

namespace mt::detail {
namespace {

using namespace std::chrono_literals;

Result<void> validate(const BackendOptions& options) {
  for (const std::string& address : options.addresses) {
    if (names_a_host(address)) continue;
    if (auto parsed = Endpoint::parse(address); !parsed) return parsed.error();
  }
  const Error flaw(std::errc::invalid_argument, "configure a backend");
  const auto is_positive = [](Duration span) { return span > Duration::zero(); };
  if (options.addresses.empty() && !options.resolver)
    return flaw.with_reason("it has no address and no resolver");
  if (options.connections == 0 || options.max_in_flight == 0 || options.max_buffered == 0) {
    return flaw.with_reason("connections, max_in_flight and max_buffered must be positive");
  }
  if (!std::ranges::all_of(std::array{options.resolve_every, options.connect_timeout, options.try_timeout,
                                      options.user_timeout},
                           is_positive) ||
      options.hedge_after < Duration::zero()) {
    return flaw.with_reason("resolve_every and the timeouts must be positive, and hedge_after not negative");
  }
  if (!is_positive(options.eject_time) || options.eject_time > 24h)
    return flaw.with_reason("eject_time must be positive, and at most a day");
  if (!(options.hedge_percentile >= 0 && options.hedge_percentile < 100)) {
    return flaw.with_reason("hedge_percentile must be at least 0 and less than 100");
  }
  if (!(options.budget >= 0 && options.budget <= 10)) return flaw.with_reason("budget must be from 0 to 10");
  if (!(options.max_ejected >= 0 && options.max_ejected <= 1))
    return flaw.with_reason("max_ejected must be from 0 to 1");
  return {};
}

}  // namespace

CallPolicy::CallPolicy(const BackendOptions& options)
    : balancer(group, [this](const Target& target) { return make_replica(target); }), budget(options) {}

Result<void> CallPolicy::bind_to_scheduler() {
  Scheduler* current = Scheduler::current();
  if (current == nullptr) return no_scheduler("call");
  if (Scheduler* nobody = nullptr; !owner_.compare_exchange_strong(nobody, current))
    return Error(Errc::wrong_scheduler, "call");
  group.scheduler = current;
  current->attachment<CallPolicies>().all.push_back(*this);
  if (!current->options().virtual_time) group.random.seed(std::random_device()());
  return {};
}

Result<void> CallPolicy::configure(BackendOptions options) {
  const Scheduler* owner = owner_.load();
  if (owner != nullptr && owner != Scheduler::current())
    return Error(Errc::wrong_scheduler, "configure a backend");
  if (auto valid = validate(options); !valid) return valid;
  if (options.hedge_percentile != group.options.hedge_percentile) hedge_delay = {};
  group.options = std::move(options);
  discovery.reconfigure();
  if (owner != nullptr) discovery.start();
  return {};
}

void CallPolicy::close() noexcept {
  group.closed = true;
  unlink();
  group.tasks.cancel_and_join();
}

BackendStats CallPolicy::stats() const {
  BackendStats stats = group.stats;
  for (const auto& replica : balancer.replicas()) stats.replicas.push_back(replica->stats());
  return stats;
}

Error CallPolicy::refuse_for_want_of_a_replica(bool is_too_late) noexcept {
  if (is_too_late) {
    ++group.stats.shed;
    return Error(Errc::timed_out, "call")
        .with_reason("not sent: the replicas are too far behind to answer by its deadline");
  }
  // All are down. One whose network is missing has the least to say.
  const auto replicas = balancer.replicas();
  const auto sample = replicas.first(std::min<std::size_t>(replicas.size(), 16));
  const auto telling = std::ranges::find_if(
      sample, [](const ReplicaPointer& replica) { return !lacks_network(*replica->outage()); });
  const Replica& replica = telling != sample.end() ? **telling : *sample.front();
  return replica.blame(*replica.outage());
}

void CallPolicy::start_due_probe(TimePoint time) {
  Replica* due = balancer.health().take_due_probe(time);
  // If it cannot start, a later one will.
  if (due != nullptr)
    (void)group.tasks.spawn([this, replica = ReplicaPointer(due)] { probe(*replica); },
                            {.name = "backend probe"});
}

}  // namespace mt::detail
