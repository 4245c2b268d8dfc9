#include <micro_thread/redis/internal/node.h>

#include <micro_thread/client/internal/dialer.h>
#include <micro_thread/redis/internal/dedicated/dedicated_pool.h>
#include <micro_thread/redis/internal/login.h>
#include <micro_thread/redis/internal/node_try.h>
#include <micro_thread/redis/internal/shared_connections.h>

namespace mt::detail::redis {
namespace {

constexpr Duration first_refusal_pause = std::chrono::milliseconds(2);
constexpr Duration longest_refusal_pause = std::chrono::milliseconds(250);

}  // namespace

Node::Node(const ClientOptions& options)
    : CallPolicy(options.backend), options_(options), counts_(command_rows().size()) {
  group.has_probe = true;
  tries_can_overtake = false;
  configure(options.backend).value();
  dedicated_ = std::make_unique<DedicatedPool>(*this);
}

Node::~Node() = default;

Result<void> Node::reconfigure(const ClientOptions& options) {
  ClientOptions changed = options;
  changed.user = options_.user;
  changed.password = options_.password;
  changed.database = options_.database;
  if (auto configured = configure(options.backend); !configured) return configured;
  options_ = std::move(changed);
  dedicated_->on_reconfigured();
  return {};
}

void Node::shut() noexcept {
  group.closed = true;
  dedicated_->close();
  close();
}

void Node::take_counters(Node& before) {
  group.stats = before.group.stats;
  counts_ = before.counts_;
  if (before.is_on_its_scheduler()) std::ignore = enter();
  before.unlink();
}

ReplicaPointer Node::make_replica(const Target& target) { return new SharedConnections(*this, target); }

void Node::probe(Replica& replica) {
  const Command ping("PING");
  NodeTry one(ping);
  run_probe(*this, one, replica);
}

Result<Reply> Node::call(const Command& command, Deadline deadline, const CallOptions& options) {
  const NodePointer kept(this);
  CallOptions chosen{options.idempotent || is_read(command), options.key};
  if (wants_key(options)) chosen.key = first_key(command).value_or("");
  NodeTry first(command);
  NodeTry second(command);
  const Result<Try*> winner = run(first, second, deadline, chosen);
  count(CommandAccess::row(command), winner && static_cast<NodeTry*>(*winner)->answer->has_value());
  if (!winner) return winner.error();
  Result<Reply>& answer = *static_cast<NodeTry*>(*winner)->answer;
  if (!answer && may_have_been_repeated(first, second, options)) return answer.error().with_sent();
  return std::move(answer);
}

Outcomes Node::send(const Batch& batch, Deadline deadline, const CallOptions& options) {
  if (batch.size() == 0) return {};
  const NodePointer kept(this);
  CallOptions chosen{options.idempotent || batch.only_reads(), options.key};
  if (wants_key(options) && batch.first_key()) chosen.key = *batch.first_key();
  NodeTry first(batch);
  NodeTry second(batch);
  const Result<Try*> winner = run(first, second, deadline, chosen);
  NodeTry& furthest = first.outcomes.size() >= second.outcomes.size() ? first : second;
  Outcomes outcomes = std::move((winner ? static_cast<NodeTry&>(**winner) : furthest).outcomes);
  const bool had_other_try = winner ? may_have_been_repeated(first, second, options)
                                    : chosen.idempotent && winner.error().may_have_been_sent();
  for (Result<Reply>& outcome : outcomes) {
    if (had_other_try && !outcome) outcome = outcome.error().with_sent();
  }
  if (!winner) outcomes.resize(batch.size(), winner.error());
  for (std::size_t place = 0; place < batch.size(); ++place)
    count(batch.rows()[place], outcomes[place].has_value());
  return outcomes;
}

// An earlier try may have run what the last one's server refused. A cluster makes its own retries.
bool Node::may_have_been_repeated(const NodeTry& first, const NodeTry& second,
                                  const CallOptions& options) const noexcept {
  return options.idempotent && group.options.retries != 0 && first.starts + second.starts > 1;
}

Result<Try*> Node::run(NodeTry& first, NodeTry& second, Deadline deadline, const CallOptions& options) {
  if (auto entered = enter(); !entered) return entered.error();
  Result<Try*> winner = run_call(*this, first, second, deadline, options);
  if (!winner && waits_out_refusals && is_refusal(winner.error().with_sent(false))) [[unlikely]]
    winner = wait_out(winner.error(), first, second, deadline, options);
  return winner;
}

// Its rounds count as one call.
Result<Try*> Node::wait_out(Error refusal, NodeTry& first, NodeTry& second, Deadline deadline,
                            const CallOptions& options) {
  static constexpr Subject::Kind awaited{WaitClass::backend, [](const void* error, WaitText& text) {
                                           text.subject = static_cast<const Error*>(error)->peer();
                                         }};
  const TimePoint give_up_at = std::min({saturating_add(now(), group.options.connect_timeout),
                                         deadline.time(), group.scheduler->running().deadline});
  for (Duration pause = first_refusal_pause; true; pause = std::min(2 * pause, longest_refusal_pause)) {
    const TimePoint again_at =
        now() + std::chrono::duration_cast<Duration>(pause * (1 - group.random_share() / 2));
    if (again_at >= give_up_at) return refusal;
    --group.stats.failed;
    // A cancel ends the pause, and then the next round.
    while (group.scheduler->park(again_at, "wait out a refusal by", {&awaited, &refusal}) == Wake::ready) {
    }
    --group.stats.calls;
    ++group.stats.moves;
    Result<Try*> winner = run_call(*this, first, second, deadline, options);
    if (winner) return winner;
    const Error failure =
        winner.error().with_sent(winner.error().may_have_been_sent() || refusal.may_have_been_sent());
    if (!is_refusal(failure.with_sent(false))) return failure;
    refusal = failure;
  }
}

Result<ReplicaPointer> Node::choose(const CallOptions& options, Deadline deadline,
                                    std::span<const Replica* const> tried) {
  if (auto entered = enter(); !entered) return entered.error();
  const NodePointer kept(this);
  if (!group.closed) discovery.start();
  if (balancer.replicas().empty()) {
    if (auto found = discovery.wait_for_replicas(deadline); !found && !group.closed) return found.error();
  }
  if (group.closed) return Error(Errc::closed, "call");
  // The queue of the shared connections does not hold up one of the caller's own.
  const Balancer::Choice choice = balancer.choose({options, Duration::max(), now(), tried});
  if (choice.replica != nullptr) return ReplicaPointer(choice.replica);
  for (const ReplicaPointer& replica : balancer.replicas()) {
    if (!replica->outage() && std::ranges::find(tried, replica.get()) == tried.end()) return replica;
  }
  if (group.replicas_down == balancer.replicas().size()) return refuse_for_want_of_a_replica(false);
  return Error(std::errc::host_unreachable, "call").with_reason("every server that is up has been tried");
}

Result<Stream> Node::dial(const Target& server, Deadline deadline) {
  const Endpoint address = server.address;  // Copies, as discovery may drop the server meanwhile.
  const std::string host = server.host;
  const Dialer dialer(
      {.host = host,
       .user_timeout = group.options.user_timeout,
       .handshake = [this](Stream& stream, std::string_view) { return log_in(stream, options_); },
       .tls = group.options.tls});
  return dialer.dial({&address, 1}, std::min(deadline, Deadline(group.options.connect_timeout)));
}

void Node::look_up_again(const Replica& server) noexcept {
  if (server.target.is_discovered) group.lookup_wanted.set();
}

std::vector<ClientCount> Node::own_counts() const {
  std::vector<ClientCount> counts;
  for (std::size_t row = 0; row < counts_.size(); ++row) {
    for (std::size_t failed = 0; failed < 2; ++failed) {
      if (counts_[row][failed] == 0) continue;
      counts.push_back(
          {"redis_commands",
           "Redis commands that have ended",
           {{"command", std::string(command_rows()[row].name)}, {"outcome", failed != 0 ? "error" : "ok"}},
           counts_[row][failed]});
    }
  }
  dedicated_->add_counts(counts);
  return counts;
}

}  // namespace mt::detail::redis
