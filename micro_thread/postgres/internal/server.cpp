// A server's pool. server_dial.cpp fills it.

#include <micro_thread/postgres/internal/server.h>

#include <micro_thread/postgres/internal/group.h>
#include <micro_thread/sched/current.h>

namespace mt::detail::postgres {
namespace {

/// A host that has rebooted has closed nothing, so a session that has been idle for this long is tried first.
constexpr Duration idle_until_ping = std::chrono::seconds(1);
constexpr Duration between_looks_for_users = std::chrono::milliseconds(100);

}  // namespace

Server::Server(Group& owner, const Target& its_target) : Replica(owner.group, its_target), owner_(owner) {
  if (owner.uses_url_hosts) shown_address = &latest_address_;
  pool_.emplace(
      [this] { return make_session(); }, pool_options(),
      [this](std::unique_ptr<Session>& session, Duration idle_for) { return is_fit(*session, idle_for); });
}

ResourcePoolOptions Server::pool_options() const {
  return {.name = owner_.uses_url_hosts ? group.options.name
                                        : fmt::format("{} at {}", group.options.name, target.address),
          .max_size = owner_.options.max_connections,
          .idle_timeout = owner_.options.idle_timeout,
          .max_waiters = owner_.options.max_waiters,
          .make_timeout = Duration::max()};  // Each host has its own.
}

Duration Server::connect_timeout() const noexcept {
  return owner_.login.connect_timeout.value_or(group.options.connect_timeout);
}

bool Server::is_fit(Session& session, Duration idle_for) {
  if (now() - session.born >= owner_.options.max_age || !session.connection.is_quiet()) return false;
  if (idle_for < idle_until_ping || session.command("", connect_timeout())) return true;
  if (check_interrupted()) pool_->clear();  // The others would each take as long to fail.
  return false;
}

void Server::take_back(SessionPool::Lease lease) noexcept {
  if ((*lease)->is_clean()) [[likely]]
    return lease.release();
  if ((*lease)->connection.state() == PQTRANS_UNKNOWN || Scheduler::current() != group.scheduler)
    return lease.discard();
  try {
    // If it cannot start, it is destroyed with the lease, which must then not go back.
    const std::shared_ptr<SessionPool::Lease> held(new SessionPool::Lease(std::move(lease)), [](auto* own) {
      own->discard();
      delete own;
    });
    const auto body = [self = ServerPointer(this), held] {
      self->group.scheduler->leave_parent();
      self->settle(std::move(*held));
    };
    if (!group.tasks.spawn(body, {.name = "postgres clean-up"})) settle(std::move(*held));
  } catch (const std::bad_alloc&) {
    lease.discard();
  }
}

// Shielded, so that a program that ends straight after a timeout leaves no query running.
void Server::settle(SessionPool::Lease lease) noexcept {
  Session::Settled settled = Session::Settled::spoiled;
  try {
    const Shield limit(connect_timeout());
    settled = (*lease)->settle();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is closed.
  }
  if (settled == Session::Settled::silent && pool_) pool_->clear();
  settled == Session::Settled::clean ? lease.release() : lease.discard();
}

void Server::on_reconfigured() noexcept try {
  if (!is_dismissed()) return pool_->configure(pool_options()).value();
  if (group.scheduler == nullptr) return;
  // Destroying the pool may park, which the call policy must not do as it lets go.
  auto outlive_users = [self = ServerPointer(this)]() mutable {
    self->group.scheduler->leave_parent();
    while (self->use_count() > 1 && sleep(between_looks_for_users)) continue;
    self.reset();
  };
  std::ignore = group.tasks.spawn(std::move(outlive_users), {.name = "postgres clean-up"});
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the old limits stay.
}

std::size_t Server::sessions() const noexcept {
  const ResourcePoolStats stats = pool_ ? pool_->stats() : ResourcePoolStats();
  return stats.in_use + stats.idle;
}

void Server::describe_connections(ReplicaStats& stats) noexcept {
  stats.connections = sessions();
  stats.in_flight = pool_->stats().in_use;
  stats.waiting = pool_->stats().waiting;
}

}  // namespace mt::detail::postgres
