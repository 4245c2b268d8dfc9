#include <sync_frame/internal/admin/server_metrics.h>

namespace mt::detail::frame {
namespace {

struct MetricAdder {
  template <class Number>
  void operator()(std::string_view name, const char* help, Number value) const {
    const auto kind = name.ends_with("_total") ? Metric::Kind::counter : Metric::Kind::gauge;
    all.push_back({kind, std::string(name), help, labels, static_cast<double>(value)});
  }

  std::vector<Metric>& all;
  Labels labels;
};

void add_worker(const MetricAdder& add, const WorkerRow& row, const MemoryCounters& memory) {
  add("mt_worker_ready", "1 if it takes new connections", row.can_take(now()));
  add("mt_worker_connections", "Open connections", row.connections.load());
  add("mt_requests_in_flight", "Requests that are queued or open", row.counts.in_flight.get());
  add("mt_requests_total", "Requests that arrived", row.counts.requests.get());
  add("mt_requests_shed_total", "Requests refused before their handler ran", row.counts.shed.get());
  add("mt_requests_failed_total", "Requests whose handler failed or threw", row.counts.failed.get());
  add("mt_memory_held_bytes", "What it holds for requests and replies", memory.held.get());
  add("mt_memory_waiting_connections", "Connections that wait for memory", memory.waiting.get());
  add("mt_memory_dropped_connections_total", "Connections closed to free memory", memory.dropped.get());
}

void add_durations(const MetricAdder& add, const char* name, const HttpCounters& counters) {
  Metric latency{Metric::Kind::latency, name, "From its arrival to its end, for a request that was not shed",
                 add.labels, static_cast<double>(counters.microseconds.get()) / 1e6};
  for (const Tally& bucket : counters.buckets) latency.buckets.push_back(bucket.get());
  const bool is_used = counters.statuses.front().count.get() != 0 || std::ranges::max(latency.buckets) != 0;
  if (is_used) add.all.push_back(std::move(latency));
}

void add_responses(MetricAdder add, const HttpCounters& counters) {
  add_durations(add, "mt_http_request_duration_seconds", counters);
  const auto add_status = [&](std::string status, std::uint64_t count) {
    add.labels["status"] = std::move(status);
    if (count != 0)
      add("mt_http_responses_total", "Responses, with those to shed and malformed requests", count);
  };
  for (const HttpCounters::Status& place : counters.statuses) {
    if (const std::uint64_t status = place.status.get())
      add_status(fmt::to_string(status), place.count.get());
  }
  add_status("other", counters.other_statuses.get());
}

void add_calls(MetricAdder add, const HttpCounters& counters, const Blueprint& blueprint) {
  add.labels["method"] = add.labels.extract("route").mapped();
  add_durations(add, "mt_grpc_server_duration_seconds", counters);
  for (const HttpCounters::Status& place : counters.statuses) {
    const auto status = static_cast<int>(place.status.get());
    if (status == 0) continue;
    add.labels["code"] = blueprint.name_of_grpc_code(status - HttpCounters::first_grpc_code);
    add("mt_grpc_server_calls_total", "Calls that have ended, with those that were shed", place.count.get());
  }
}

void add_route(MetricAdder add, const Blueprint& blueprint, const RouteName& name,
               const RouteCounters& route) {
  add.labels.insert({{"listener", name.listener}, {"route", name.route}});
  add("mt_route_in_flight", "Its requests that are queued or open", route.in_flight.get());
  add("mt_route_concurrency_limit", "How many of its handlers may run at once; 0 while there is no limit",
      route.limit.get());
  add("mt_route_shed_total", "Its requests that were refused before their handler ran", route.shed.get());
  if (name.route.empty()) {
    add("mt_route_failed_total", "Its requests whose handler failed or threw", route.failed.get());
    return add_durations(add, "mt_route_duration_seconds", route.http);
  }
  name.route.starts_with('/') ? add_calls(add, route.http, blueprint) : add_responses(add, route.http);
}

void add_handshakes(MetricAdder add, const HandshakeCounters& counts) {
  add("mt_tls_handshakes_in_progress", "TLS handshakes that are under way", counts.in_progress.get());
  for (const auto& [result, count] :
       {std::pair{"full", &counts.full}, {"resumed", &counts.resumed}, {"failed", &counts.failed}}) {
    add.labels["result"] = result;
    add("mt_tls_handshakes_total", "TLS handshakes that have ended", count->get());
  }
}

void add_certificates(std::vector<Metric>& all, const TlsSetup& tls) {
  for (const TlsSetup::Entry& entry : tls.entries()) {
    if (entry.expiry == 0) continue;
    const MetricAdder add{all, {{entry.server ? "listener" : "backend", entry.section->name}}};
    add("mt_tls_certificate_expiry_seconds", "When the certificate in use expires, in seconds since 1970",
        entry.expiry);
  }
}

void add_mailbox(const MetricAdder& add, const MailboxStats& mail) {
  add("mt_worker_mailbox_length", "Messages from other workers that wait", mail.length);
  add("mt_worker_mailbox_accepted_total", "Messages from other workers that went in", mail.accepted);
  add("mt_worker_mailbox_refused_total", "Sends from other workers that failed", mail.refused);
}

}  // namespace

void add_server_metrics(std::vector<Metric>& all, const WorkerResources& resources) {
  MetricAdder{all, {}}("mt_memory_limit_bytes", "limits.memory, for all workers together",
                       resources.blueprint.config.get()->limits.memory);
  const std::shared_ptr<const Config> config = resources.blueprint.config.get();
  add_certificates(all, config->tls);
  for (std::size_t worker = 0; worker < resources.table.rows().size(); ++worker) {
    const MetricAdder add{all, {{"worker", fmt::to_string(worker)}}};
    const WorkerCounters counters = resources.table.counters(worker);
    add_worker(add, resources.table.rows()[worker], counters.memory[worker]);
    for (std::size_t route = 0; route < counters.routes.size(); ++route)
      add_route(add, resources.blueprint, resources.blueprint.routes[route], counters.routes[route]);
    if (config->tls.serves_clients()) add_handshakes(add, resources.table.rows()[worker].handshakes);
    if (!resources.mailboxes.empty()) add_mailbox(add, resources.mailboxes[worker].stats());
  }
}

}  // namespace mt::detail::frame
