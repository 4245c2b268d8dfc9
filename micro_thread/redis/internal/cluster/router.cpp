#include <micro_thread/redis/internal/cluster/router.h>

namespace mt::detail::redis {
namespace {

/// One node's answer to these would pass for the cluster's.
bool is_about_all_keys(std::string_view name) noexcept {
  return std::ranges::any_of(std::array{"KEYS", "SCAN", "DBSIZE", "FLUSHALL", "FLUSHDB"},
                             [&](std::string_view capitals) { return is_word(name, capitals); });
}

}  // namespace

Router::~Router() {
  refresher.reset();
  seeds->shut();
}

Result<Route> Router::route_of(const Command& command, const CallOptions& options) noexcept {
  Route route{slot_of_first_key(command), options.idempotent || is_read(command)};
  if (route.slot) return route;
  if (!options.key.empty()) {
    route.slot = slot_of(options.key);
  } else if (is_about_all_keys(command.name())) {
    return Error(std::errc::invalid_argument, "call")
        .with_reason(
            "in a cluster this command covers one node only: name a key of that node in CallOptions");
  }
  return route;
}

Result<NodePointer> Router::node_for(const Route& route, Deadline deadline) {
  if (!map.is_known()) [[unlikely]] {
    if (!seeds->is_on_its_scheduler()) {
      if (const auto bound = seeds->bind_to_scheduler(); !bound) return bound.error();
    }
    if (const auto found = refresher->wait_for_map(deadline); !found) return found.error();
  }
  if (route.importer) return route.importer;
  if (Node* node = route.slot ? map.owner(*route.slot) : map.any()) return NodePointer(node);
  refresher->request();
  return Error(Code::cluster_down, "call").with_reason("no node serves the key's slot");
}

bool Router::reroute(Route& route, const Error& error) {
  const Setback setback = setback_of(error);
  // The source would only name the same importer again.
  if (error != Code::try_again) route.importer = nullptr;
  if (setback == Setback::lasting) {
    if (error == Errc::timed_out) refresher->request();
    return false;
  }
  if (error != Code::ask && error != Code::try_again) refresher->request();
  if (setback == Setback::lost) {
    route.was_sent = true;
    return route.may_repeat;
  }
  if (setback != Setback::redirected) return true;
  const std::optional<Redirection> redirection = redirection_of(error);
  Node* node = redirection ? map.follow(*redirection, error == Code::moved) : nullptr;
  if (node == nullptr) return false;
  ++seeds->group.stats.moves;
  route.slot = redirection->slot;  // The server knows best which argument is the key.
  if (error == Code::ask) route.importer = node;
  return true;
}

void Router::count(bool succeeded, TimePoint began) {
  GroupState& group = seeds->group;
  ++group.stats.calls;
  seeds->budget.earn(group.options);
  if (succeeded) {
    group.stats.latency.record(now() - began);
  } else {
    ++group.stats.failed;
  }
}

void add_asking(Batch& batch, const Route& route) {
  if (route.importer) batch.add({"ASKING"});
}

}  // namespace mt::detail::redis
