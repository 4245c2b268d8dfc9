#include <micro_thread/client/internal/backend/replica_group.h>

#include <micro_thread/net/internal/address_text.h>

namespace mt::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t first_lesson = 100;
constexpr std::uint64_t lesson = 1000;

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
  if (!std::ranges::all_of(std::array{options.resolve_every, options.connect_timeout, options.try_timeout},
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
  return {};
}

}  // namespace

ReplicaGroup::ReplicaGroup(Codec codec, BackendOptions options)
    : shared{std::move(codec), {}}, tokens_(static_cast<double>(options.budget_burst)) {
  shared.codec.validate().value();
  const Result<void> probe =
      shared.codec.probe.empty() ? Result<void>() : check_request(shared.codec, shared.codec.probe);
  if (!probe) throw BadResult(probe.error().with_step("check the codec's probe"));
  configure(std::move(options)).value();
}

Result<void> ReplicaGroup::enter() {
  Scheduler* current = Scheduler::current();
  if (current == nullptr) return no_scheduler("call");
  if (Scheduler* owner = owner_.load(std::memory_order_relaxed); owner != current) [[unlikely]] {
    if (owner != nullptr || !owner_.compare_exchange_strong(owner, current))
      return Error(Errc::wrong_scheduler, "call");
    shared.scheduler = current;
    current->attachment<ReplicaGroups>().all.push_back(*this);
    if (!current->options().virtual_time) shared.random.seed(std::random_device()());
  }
  return {};
}

Result<void> ReplicaGroup::configure(BackendOptions options) {
  const Scheduler* owner = owner_.load();
  if (owner != nullptr && owner != Scheduler::current())
    return Error(Errc::wrong_scheduler, "configure a backend");
  if (auto valid = validate(options); !valid) return valid;
  if (options.hedge_percentile != shared.options.hedge_percentile) {
    learnt_delay_.reset();
    recent_ = {};
  }
  shared.options = std::move(options);
  discovery.reconfigure();
  if (owner != nullptr) discovery.start();
  return {};
}

void ReplicaGroup::close() noexcept {
  shared.closed = true;
  unlink();
  shared.tasks.cancel_and_join();
}

BackendStats ReplicaGroup::stats() const {
  BackendStats stats = shared.stats;
  for (const auto& replica : roster.replicas()) stats.replicas.push_back(replica->stats());
  return stats;
}

bool ReplicaGroup::spend(std::size_t reserve) noexcept {
  const bool can = tokens_ >= static_cast<double>(reserve + 1);
  if (can) tokens_ -= 1;
  if (!can) ++shared.stats.over_budget;
  return can;
}

void ReplicaGroup::learn(Duration latency) {
  if (shared.options.hedge_percentile == 0) return;
  recent_.record(latency);
  if (recent_.count() < (learnt_delay_ ? lesson : first_lesson)) return;
  learnt_delay_ = std::exchange(recent_, {}).percentile(shared.options.hedge_percentile);
}

void ReplicaGroup::start_due_probe(TimePoint time) {
  Replica* due = shared.codec.probe.empty() ? nullptr : roster.take_due_probe(time);
  // If it cannot start, a later one will.
  if (due != nullptr)
    (void)shared.tasks.spawn([this, replica = boost::intrusive_ptr(due)] { probe(*replica); },
                             {.name = "backend probe"});
}

void ReplicaGroup::probe(Replica& replica) {
  const TimePoint time = now();
  const Duration patience =
      std::min(shared.options.try_timeout, std::max<Duration>(shared.options.eject_time, 1s));
  Try one(shared.codec.probe, replica, time, time + patience);
  replica.start(one);
  while (!one.done && shared.scheduler->park(one.deadline, "probe") == Wake::ready) {
  }
  if (one.done && !one.error) return roster.on_success(replica);
  if (!one.blameless) roster.on_failure(replica, now());
}

}  // namespace mt::detail
