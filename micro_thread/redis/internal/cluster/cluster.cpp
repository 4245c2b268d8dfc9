#include <micro_thread/redis/internal/cluster/cluster.h>

#include <micro_thread/redis/internal/cluster/split_pipeline.h>

namespace mt::detail::redis {
namespace {

/// Whether the call policy counts it as a success: an error reply is an answer.
bool was_answered(const Result<Reply>& outcome) noexcept {
  return outcome || (outcome.error().code().category() == mt::redis::error_category() &&
                     setback_of(outcome.error()) == Setback::lasting);
}

class Cluster final : public Topology {
 public:
  explicit Cluster(const ClientOptions& options) : Topology(options), router_(options) {}

  Result<Reply> call(const Command& command, Deadline deadline, const CallOptions& options) override {
    Result<Route> route = Router::route_of(command, options);
    if (!route) return route.error();
    return run(*route, deadline, [&](Node& node) {
      if (!route->importer) return node.call(command, deadline, options);
      Batch batch;
      add_asking(batch, *route);
      batch.add(command);
      return std::move(node.send(batch, deadline, options).back());
    });
  }

  Outcomes pipeline(std::span<const Command> commands, Deadline deadline,
                    const CallOptions& options) override {
    const TimePoint began = now();
    Outcomes outcomes = run_split_pipeline(router_, commands, deadline, options);
    router_.count(std::ranges::all_of(outcomes, was_answered), began);
    return outcomes;
  }

  Result<Reply> multi(std::span<const Command> commands, Deadline deadline,
                      const CallOptions& options) override {
    const Result<std::optional<std::string_view>> key = common_key(commands);
    if (!key) return key.error();
    Route route{.may_repeat = true};
    for (const Command& command : commands) {
      const Result<Route> own = Router::route_of(command, options);
      if (!own) return own.error();
      route.may_repeat = route.may_repeat && own->may_repeat;
    }
    if (*key || !options.key.empty()) route.slot = slot_of(key->value_or(options.key));
    return run(route, deadline, [&](Node& node) {
      Batch batch;
      add_asking(batch, route);  // It holds until the EXEC.
      batch.add_transaction(commands);
      Outcomes outcomes = node.send(batch, deadline, options);
      return outcome_of_transaction(std::span(outcomes).subspan(*batch.transaction()));
    });
  }

  Result<NodePointer> node_for(std::optional<std::string_view> key, Deadline deadline) override {
    return router_.node_for({key ? std::optional(slot_of(*key)) : std::nullopt}, deadline);
  }

  NodePointer follow(const Error& error) override {
    Route route;
    if (!router_.reroute(route, error) || !route.slot || !router_.map.is_known()) return nullptr;
    return route.importer ? route.importer : router_.map.owner(*route.slot);
  }

  Result<void> reconfigure(const ClientOptions& changed) override {
    if (auto taken = router_.seeds->reconfigure(changed); !taken) return taken;
    router_.map.reconfigure(changed);
    if (changed.backend.addresses != settings.backend.addresses) router_.refresher->start_over();
    return {};
  }

  [[nodiscard]] BackendStats stats() const override {
    BackendStats total = router_.seeds->group.stats;
    router_.map.add_stats(total);
    return total;
  }

  Node& main_node() noexcept override { return *router_.seeds; }

 private:
  template <class Send>
  Result<Reply> run(Route& route, Deadline deadline, Send send) {
    const TimePoint began = now();
    Patience patience(settings, deadline);
    while (true) {
      const Result<NodePointer> node = router_.node_for(route, deadline);
      Result<Reply> outcome = node ? send(**node) : Result<Reply>(node.error());
      if (!outcome && goes_again(route, patience, outcome)) continue;
      router_.count(was_answered(outcome), began);
      return outcome;
    }
  }

  /// If not, `failed` becomes the call's outcome.
  [[gnu::noinline]] bool goes_again(Route& route, Patience& patience, Result<Reply>& failed) {
    Error error = failed.error();
    if (router_.reroute(route, error)) {
      const Result<void> waited = patience.wait(error);
      if (!waited) error = waited.error();
      if (waited && (setback_of(error) != Setback::lost || spend_retry(*router_.seeds, route.repeats)))
        return true;
    }
    failed = error.with_sent(route.was_sent || error.may_have_been_sent());
    return false;
  }

  Router router_;
};

}  // namespace

TopologyPointer make_cluster(const ClientOptions& options) { return new Cluster(options); }

}  // namespace mt::detail::redis
