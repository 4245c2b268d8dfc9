#include <micro_thread/diag/internal/readings.h>

#include <micro_thread/base/internal/census.h>
#include <micro_thread/client/internal/policy/call_policy.h>
#include <micro_thread/client/pool.h>
#include <micro_thread/diag/internal/survey.h>
#include <micro_thread/service/internal/service_core.h>

namespace mt::detail {
namespace {

double seconds(Duration span) noexcept { return std::chrono::duration<double>(span).count(); }

/// Adds readings that share the start of their names, and their labels.
struct Sheet {
  void add(Metric::Kind kind, std::string_view name, const char* help, double value) const {
    into.push_back({kind, fmt::format("mt_{}_{}", part, name), help, labels, value});
  }
  void count(std::string_view name, const char* help, std::uint64_t value) const {
    add(Metric::Kind::counter, fmt::format("{}_total", name), help, static_cast<double>(value));
  }
  void time(std::string_view name, const char* help, Duration value) const {
    add(Metric::Kind::counter, fmt::format("{}_seconds_total", name), help, seconds(value));
  }
  void gauge(std::string_view name, const char* help, std::size_t value) const {
    add(Metric::Kind::gauge, name, help, static_cast<double>(value));
  }
  void latency(std::string_view name, const char* help, const Buckets& buckets) const {
    add(Metric::Kind::latency, fmt::format("{}_seconds", name), help, buckets.seconds);
    into.back().buckets.assign(buckets.counts.begin(), buckets.counts.end());
  }

  std::vector<Metric>& into;
  const char* part;
  Labels labels;
};

Buckets coarsen(const Histogram& fine) {
  Buckets coarse{.seconds = fine.sum().count()};
  std::uint64_t below = 0;
  for (std::size_t index = 0; index < Buckets::bounds.size(); ++index) {
    coarse.counts[index] = fine.count_up_to(Duration(Buckets::bounds[index])) - below;
    below += coarse.counts[index];
  }
  coarse.counts.back() = fine.count() - below;
  return coarse;
}

void read_pool(const Sheet& sheet) {
  const PoolStats pool = pool_stats();
  sheet.gauge("in_use", "Pooled sockets that calls have", pool.in_use);
  sheet.gauge("idle", "Pooled sockets that are idle", pool.idle);
  sheet.gauge("waiting", "Callers that wait for a pooled socket", pool.waiting);
  sheet.count("opened", "Pooled sockets opened", pool.opened);
  sheet.count("reused", "Calls that got an open socket", pool.reused);
  sheet.count("waits", "Calls that had to wait for a socket", pool.waits);
  sheet.count("gave_up", "Waits for a socket that timed out or were cancelled", pool.gave_up);
  sheet.count("discarded", "Pooled sockets closed after a failure", pool.discarded);
}

// Only replicas that were ejected get a series, as a group may have thousands.
void read_ejections(const Sheet& backend, const ReplicaStats& replica) {
  const Ejections& ejections = replica.ejections;
  for (const auto& [cause, count] : {std::pair{"failures_in_a_row", ejections.failures_in_a_row},
                                     {"error_rate", ejections.error_rate},
                                     {"latency", ejections.latency}}) {
    if (count == 0) continue;
    Sheet sheet = backend;
    sheet.labels.insert({{"replica", replica.address.to_string()}, {"cause", cause}});
    sheet.count("replica_ejections", "Times that this replica was ejected, by cause", count);
  }
}

void read_backend(const Sheet& sheet, const BackendStats& backend) {
  sheet.count("calls", "Calls", backend.calls);
  sheet.count("failed", "Calls that failed", backend.failed);
  sheet.count("retries", "Retries", backend.retries);
  sheet.count("hedges", "Hedges", backend.hedges);
  sheet.count("over_budget", "Retries and hedges that the budget refused", backend.over_budget);
  sheet.count("dropped_replies", "Replies that were late or unknown",
              backend.late_replies + backend.unknown_replies);
  sheet.count("ejections", "Times that a replica was ejected", backend.ejections);
  sheet.count("resolve_failures", "Failed lookups of the replicas", backend.resolve_failures);
  sheet.gauge("replicas", "Replicas", backend.replicas.size());
  sheet.count("shed", "Calls that were not sent, as they could not have finished in time", backend.shed);
  sheet.count("moves", "Unsent requests that went to another replica or connection", backend.moves);
  sheet.count("connect_failures", "Failed attempts to connect or to shake hands", backend.connect_failures);
  const auto those_that_are = [&](bool ReplicaStats::* state) {
    return static_cast<std::size_t>(std::ranges::count(backend.replicas, true, state));
  };
  sheet.gauge("ejected", "Replicas that are ejected", those_that_are(&ReplicaStats::ejected));
  sheet.gauge("down", "Replicas to which no connection can be made", those_that_are(&ReplicaStats::down));
  sheet.gauge("stalled", "Replicas that seem paused or unreachable", those_that_are(&ReplicaStats::stalled));
  sheet.gauge("overloaded", "Replicas whose replies show a queue", those_that_are(&ReplicaStats::overloaded));
  for (const ReplicaStats& replica : backend.replicas) read_ejections(sheet, replica);
  sheet.latency("call", "Calls that succeeded", coarsen(backend.latency));
}

std::vector<Metric> read_scheduler(Scheduler& scheduler, Question& /*question*/) {
  std::vector<Metric> metrics;
  const std::string name = scheduler.listing().name();
  const Sheet sheet{metrics, "scheduler", {{"scheduler", name}}};
  sheet.gauge("micro_threads", "Live micro-threads", scheduler.stats().micro_threads - 1);
  sheet.count("spawned", "Micro-threads spawned", scheduler.stats().spawned);
  sheet.latency("run_queue_delay", "How long the last runnable micro-thread waits, sampled every 10 ms",
                scheduler.run_delays());
  read_pool({metrics, "pool", sheet.labels});
  for (const CallPolicy& policy : scheduler.attachment<CallPolicies>().all) {
    const BackendOptions& options = policy.group.options;
    const std::string& backend =
        options.name.empty() && !options.addresses.empty() ? options.addresses.front() : options.name;
    const Sheet client{metrics, "backend", {{"scheduler", name}, {"backend", backend}}};
    read_backend(client, policy.stats());
    for (ClientCount& count : policy.own_counts()) {
      count.labels.insert(client.labels.begin(), client.labels.end());
      Sheet{metrics, "backend", std::move(count.labels)}.count(count.name, count.help, count.value);
    }
  }
  return metrics;
}

void read_mailbox(const Sheet& sheet, const MailboxStats& mailbox) {
  sheet.gauge("length", "Messages in the mailbox", mailbox.length);
  sheet.gauge("high_water", "The most messages that it has held", mailbox.high_water);
  sheet.count("accepted", "Messages that went in", mailbox.accepted);
  sheet.count("refused", "Sends that failed", mailbox.refused);
}

void read_service(const Sheet& sheet, const ServiceStats& service) {
  sheet.time("running", "Time that it had a thread", service.running);
  sheet.time("ready", "Time that it could have run, but had no thread", service.ready);
  sheet.time("parked", "Time that its handler was waiting", service.parked);
  sheet.count("handled", "Messages that its handler got", service.handled);
  sheet.count("exceptions", "Exceptions that its handler threw", service.exceptions);
}

}  // namespace

void read_built_in_metrics(std::vector<Metric>& into, Duration patience) {
  for (auto& [scheduler, answer] : survey<std::vector<Metric>>(patience, read_scheduler)) {
    const Sheet sheet{into, "scheduler", {{"scheduler", scheduler->name()}}};
    sheet.gauge("stuck", "1 if it did not answer in time", answer ? 0 : 1);
    sheet.time("cpu", "CPU time of its thread", cpu_time_of(*scheduler));
    sheet.count("stalls", "Stalls that a watchdog saw", scheduler->stalls);
    if (answer) std::ranges::move(*answer, std::back_inserter(into));
  }
  for (const auto& known : Census<MailboxCore>::all()) {
    if (const auto mailbox = known.lock())
      read_mailbox({into, "mailbox", {{"mailbox", mailbox->name()}}}, mailbox->stats());
  }
  for (const auto& known : Census<ServiceCore>::all()) {
    if (const auto service = known.lock())
      read_service({into, "service", {{"service", service->mailbox()->name()}}}, service->stats());
  }
}

}  // namespace mt::detail
