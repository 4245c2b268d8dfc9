#include <micro_thread/redis/internal/dedicated/dedicated_pool.h>

#include <micro_thread/redis/internal/setback.h>

namespace mt::detail::redis {

Outcomes Borrowed::exchange(const Batch& batch, Deadline deadline, bool may_block) {
  DedicatedConnection& connection = **lease_;
  connection.set_max_reply(node_->options().max_response);
  Outcomes outcomes = connection.exchange(batch, deadline, may_block);
  for (std::size_t place = 0; place < outcomes.size(); ++place) {
    const Result<Reply>& outcome = outcomes[place];
    node_->count(batch.rows()[place], outcome.has_value());
    if (outcome.failed_with(Code::read_only) || outcome.failed_with(Code::master_down) ||
        outcome.failed_with(Code::no_auth)) {
      node_->dedicated().redial(*server_);
    }
  }
  return outcomes;
}

Outcomes Borrowed::run(std::span<const Command> commands, Deadline deadline, bool may_block) {
  Batch batch;
  for (const Command& command : commands) {
    if (is_asking) batch.add({"ASKING"});
    batch.add(command);
  }
  Outcomes outcomes = exchange(batch, deadline, may_block);
  if (is_asking) {
    for (std::size_t place = 0; place < commands.size(); ++place)
      outcomes[place] = std::move(outcomes[2 * place + 1]);
    outcomes.resize(commands.size());
  }
  return outcomes;
}

Result<Reply> Borrowed::run_transaction(std::span<const Command> commands, Deadline deadline) {
  Batch batch;
  if (is_asking) batch.add({"ASKING"});
  batch.add_transaction(commands);
  Outcomes outcomes = exchange(batch, deadline, false);
  return outcome_of_transaction(std::span(outcomes).subspan(*batch.transaction()));
}

Result<Borrowed> DedicatedPool::borrow(Purpose purpose, const CallOptions& options, Deadline deadline) {
  const NodePointer node(&node_);
  drop_dismissed();
  std::vector<const Replica*> tried;
  std::optional<Error> failure;
  while (true) {
    const Result<ReplicaPointer> server = node_.choose(options, deadline, tried);
    if (!server) return failure.value_or(server.error());
    Result<ConnectionPool::Lease> lease = pool_of(*server, purpose)->acquire(deadline);
    if (lease) return Borrowed(node, *server, std::move(*lease));
    if (setback_of(lease.error()) != Setback::unreachable) return lease.error();
    node_.look_up_again(**server);
    failure = lease.error();
    tried.push_back(server->get());
  }
}

std::shared_ptr<ConnectionPool> DedicatedPool::pool_of(const ReplicaPointer& replica, Purpose purpose) {
  for (const Server& known : servers_) {
    if (known.replica == replica && known.purpose == purpose) return known.pool;
  }
  auto pool = std::make_shared<ConnectionPool>(
      [this, replica] { return connect(*replica); }, pool_options(*replica),
      [](std::unique_ptr<DedicatedConnection>& connection, Duration) { return connection->is_quiet(); });
  servers_.push_back({replica, purpose, pool});
  return pool;
}

Result<std::unique_ptr<DedicatedConnection>> DedicatedPool::connect(const Replica& replica) {
  Result<Stream> stream = node_.dial(replica.target, {});
  if (stream && node_.group.closed) return Error(Errc::closed, "connect");
  ++(stream ? opened_ : node_.group.stats.connect_failures);
  if (!stream) return stream.error();
  auto connection = std::make_unique<DedicatedConnection>(std::move(*stream), replica.target.address,
                                                          node_.options().max_response);
  open_.push_back(*connection);
  return connection;
}

ResourcePoolOptions DedicatedPool::pool_options(const Replica& replica) const {
  return {.name = fmt::format("Redis {}", replica.target.address),
          .max_size = node_.options().max_dedicated,
          .idle_timeout = node_.options().idle_timeout,
          .make_timeout = Duration::max()};  // The dial has its own.
}

void DedicatedPool::redial(const Replica& server) noexcept {
  node_.look_up_again(server);
  for (const Server& known : servers_) {
    if (known.replica == &server) known.pool->clear();
  }
}

// Destroying a pool may park, so the list is right before that.
void DedicatedPool::drop_dismissed() {
  const auto gone =
      std::ranges::partition(servers_, [](const Server& one) { return !one.replica->is_dismissed(); });
  const std::vector<Server> dropped(gone.begin(), gone.end());
  servers_.erase(gone.begin(), gone.end());
}

void DedicatedPool::on_reconfigured() {
  const bool has_new_tls = std::exchange(tls_, node_.options().backend.tls) != node_.options().backend.tls;
  for (const Server& server : servers_) {
    server.pool->configure(pool_options(*server.replica)).value();
    if (has_new_tls) server.pool->clear();
  }
  drop_dismissed();
}

void DedicatedPool::close() noexcept {
  while (DedicatedConnection* connection = open_.pop_front()) connection->close();
  const std::vector<Server> dropped = std::exchange(servers_, {});
}

void DedicatedPool::add_counts(std::vector<ClientCount>& counts) const {
  counts.push_back(
      {"redis_dedicated_opened", "Connections opened to block, watch or subscribe", {}, opened_});
}

}  // namespace mt::detail::redis
