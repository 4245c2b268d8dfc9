#include <micro_thread/redis/internal/dedicated/placement.h>

#include <micro_thread/redis/internal/cluster/slots.h>
#include <micro_thread/redis/internal/setback.h>

namespace mt::detail::redis {
namespace {

Result<Borrowed> attempt_on(const Result<NodePointer>& node, bool is_asking, Purpose purpose,
                            Deadline deadline, const CallOptions& options,
                            FunctionRef<Result<void>(Borrowed&)> attempt) {
  if (!node) return node.error();
  Result<Borrowed> borrowed = (*node)->dedicated().borrow(purpose, options, deadline);
  if (!borrowed) return borrowed;
  borrowed->is_asking = is_asking;
  if (auto done = attempt(*borrowed); !done) return done.error();
  return borrowed;
}

/// A WAIT changes nothing, whatever it answers.
bool may_have_run(const Command& command, const Result<Reply>& outcome) noexcept {
  return row_of(command).use != CommandRow::Use::wait && (outcome || outcome.error().may_have_been_sent());
}

}  // namespace

Result<Borrowed> place(Topology& topology, std::optional<std::string_view> key, Deadline deadline,
                       const CallOptions& options, FunctionRef<Result<void>(Borrowed&)> attempt,
                       Purpose purpose) {
  const CallOptions keyed{.key = options.key.empty() ? key.value_or("") : options.key};
  Patience patience(topology.settings, deadline);
  NodePointer named;
  bool is_asking = false;
  while (true) {
    const Deadline to_borrow = topology.with_default(deadline);
    Result<Borrowed> placed = attempt_on(named ? named : topology.node_for(key, to_borrow), is_asking,
                                         purpose, to_borrow, keyed, attempt);
    if (placed) return placed;
    const Error& error = placed.error();
    const Setback setback = setback_of(error);
    named = topology.follow(error);
    is_asking = named && error == Code::ask;
    const bool will_pass = setback == Setback::refused || (setback == Setback::redirected && named) ||
                           (setback == Setback::unreachable && topology.settings.cluster);
    if (!will_pass) return error;
    if (auto waited = patience.wait(error); !waited) return waited.error();
  }
}

Outcomes run_blocking(Topology& topology, std::span<const Command> commands, Deadline deadline,
                      const CallOptions& options) {
  const Result<std::optional<std::string_view>> key =
      topology.settings.cluster ? common_key(commands) : first_key(commands.front());
  Outcomes outcomes;
  if (!key) {
    outcomes.assign(commands.size(), key.error());
    return outcomes;
  }
  const Result<Borrowed> placed = place(topology, *key, deadline, options, [&](Borrowed& connection) {
    outcomes = connection.run(commands, deadline, true);
    for (std::size_t at = 0; at < commands.size(); ++at) {
      if (may_have_run(commands[at], outcomes[at])) return Result<void>();
    }
    return Result<void>(outcomes.front().error());
  });
  if (!placed) outcomes.assign(commands.size(), placed.error());
  for (const Result<Reply>& outcome : outcomes) {
    if (placed && !outcome) std::ignore = topology.follow(outcome.error());
  }
  BackendStats& stats = topology.main_node().group.stats;
  ++stats.calls;
  if (!outcomes.back() && outcomes.back().error().code().category() != mt::redis::error_category())
    ++stats.failed;
  return outcomes;
}

}  // namespace mt::detail::redis
