#include <sync_frame/internal/admin/inquiry.h>

#include <nlohmann/json.hpp>

namespace mt::detail::frame {
namespace {

using nlohmann::json;

constexpr std::size_t events_of_all_workers = 262'144;

json seconds(std::optional<Duration> span) {
  return span ? json(std::chrono::duration<double>(*span).count()) : json();
}

/// Those that a server has whatever it does, and that only wait for work.
bool is_the_frames(const TreeNode& node) {
  constexpr std::string_view names =
      "|main|scheduler|master|start|signals|supervisor|watcher|admin|admin "
      "request|hand-over|orphans|systemd|worker|heartbeat|"
      "dispatcher|memory budget|listener|intake|jobs|periodic jobs|mailbox bell|mailbox sender|span exporter|"
      "backend connection|backend resolver|grpc connection|http2 connection|";
  return node.name.empty() ? node.operation == "join" && node.depth <= 1
                           : names.find('|' + node.name + '|') != std::string_view::npos;
}

json json_of(const TreeNode& node) {
  return {{"depth", node.depth},
          {"frame", is_the_frames(node)},
          {"count", node.count},
          {"id", node.id},
          {"name", node.name},
          {"state", node.state},
          {"cancelled", node.cancelled},
          {"operation", node.operation},
          {"subjects", node.subjects},
          {"waited", seconds(node.waited)},
          {"timer", seconds(node.timer)},
          {"deadline", seconds(node.deadline)},
          {"backtrace", node.backtrace},
          {"stack_used", node.stack_used}};
}

json describe_metrics() {
  json rows = json::array();
  for (const Metric& metric : read_metrics().value())
    rows.push_back(json::array(
        {metric.kind, metric.name, metric.help, metric.labels, metric.value, metric.buckets, metric.bounds}));
  return rows;
}

}  // namespace

json describe_trees(const std::vector<SchedulerTree>& trees) {
  json schedulers = json::array();
  for (const SchedulerTree& tree : trees) {
    json nodes = json::array();
    for (const TreeNode& node : tree.nodes) nodes.push_back(json_of(node));
    schedulers.push_back({{"name", tree.name},
                          {"os_thread", tree.os_thread},
                          {"cpu_time", seconds(tree.cpu_time)},
                          {"micro_threads", tree.micro_threads},
                          {"stuck", tree.stuck},
                          {"stuck_in", tree.stuck_in},
                          {"nodes", std::move(nodes)}});
  }
  return {{"text", to_text(trees)}, {"schedulers", std::move(schedulers)}};
}

json Respondent::answer(Inquiry inquiry) {
  if (inquiry == Inquiry::metrics) return describe_metrics();
  if (inquiry == Inquiry::tree || inquiry == Inquiry::stacks)
    return describe_trees(inspect({.stacks = inquiry == Inquiry::stacks}).value());
  std::optional<Trace> earlier = std::exchange(trace_, std::nullopt);
  if (inquiry == Inquiry::finish_trace) return earlier ? earlier->finish().value() : "";
  earlier.reset();
  trace_ =
      Trace::start({.events = std::min(TraceOptions().events, events_of_all_workers / workers_)}).value();
  return {};
}

std::vector<Metric> metrics_from(const json& answer) {
  std::vector<Metric> metrics;
  for (const json& row : answer)
    metrics.push_back({row.at(0), row.at(1), row.at(2), row.at(3), row.at(4), row.at(5), row.at(6)});
  return metrics;
}

}  // namespace mt::detail::frame
